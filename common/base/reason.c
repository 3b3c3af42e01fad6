#include "common/base/reason.h"

#include <string.h>

#define REASON_AS_ROW(id, name, cause) [REASON_##id] = {name, cause},
static const struct {
    const char *name;
    const char *cause;
} reasons[REASON_COUNT] = {REASONS(REASON_AS_ROW)};

const char *reason_name(enum reason reason)
{
    return reasons[reason].name;
}

const char *reason_cause(enum reason reason)
{
    return reasons[reason].cause;
}

enum reason reason_from_name(const char *name)
{
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (strcmp(reasons[reason].name, name) == 0)
            return reason;
    return REASON_NONE;
}

bool reason_is_store_fault(enum reason reason)
{
#define REASON_AS_TEST(id, name, cause) reason == REASON_##id ||
    return STORE_REASONS(REASON_AS_TEST) false;
}
