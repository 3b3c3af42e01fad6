/* Every cause of a bypass or a failure, with its one spelling. docs/reasons.md explains each. */
#pragma once

#include <stdbool.h>

/* X(IDENTIFIER, "name", "the cause, as a report shows it") */
#include "common/base/reasons/headers.h"
#include "common/base/reasons/link.h"
#include "common/base/reasons/load.h"
#include "common/base/reasons/nvrtc.h"
#include "common/base/reasons/programs.h"
#include "common/base/reasons/sharing.h"
#include "common/base/reasons/snapshot.h"
#include "common/base/reasons/store.h"

#define REASONS(X)    \
    LOAD_REASONS(X)   \
    NVRTC_REASONS(X)  \
    HEADER_REASONS(X) \
    LINK_REASONS(X) STORE_REASONS(X) SHARING_REASONS(X) SNAPSHOT_REASONS(X) PROGRAM_REASONS(X)

#define REASON_AS_ENUM(id, name, cause) REASON_##id,
enum reason {
    REASON_NONE,
    REASONS(REASON_AS_ENUM) REASON_COUNT
};

/* NULL for REASON_NONE. */
const char *reason_name(enum reason reason);
const char *reason_cause(enum reason reason);

/* Whether it is one of STORE_REASONS. */
bool reason_is_store_fault(enum reason reason);

/* REASON_NONE for a name that this version does not know. */
enum reason reason_from_name(const char *name);
