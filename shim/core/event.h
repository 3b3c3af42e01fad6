/* What a load, a compile and a link have in common: their timing, and what the cache did. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"
#include "common/cache/tiers.h"
#include "shim/core/api.h"
#include "shim/core/miss.h"
#include "shim/core/notice.h"
#include "shim/core/stack.h"

enum cache_use {
    CACHE_NONE,
    CACHE_HIT,
    CACHE_MISS,
    CACHE_BYPASS
};

struct event {
    const char *kind;
    const struct call *call;
    uint64_t id;
    uint64_t start_us;
    uint64_t start_ns;
    const struct owner *owner; /* The caller's, when this is left NULL. */

    bool was_pending;
    bool is_finished;
    int result;
    uint64_t elapsed_ns;

    enum cache_use cache;
    enum tier tier; /* Of a hit. */
    enum reason reason;
    bool has_key;
    struct digest key;
    bool has_input;
    struct digest input; /* The key under which its input is kept. */
    bool is_stored;
    uint64_t compile_ns;
    uint64_t waited_ns; /* For another process's compile. */
    struct miss miss;
    struct stack stack;
    struct notice_watch *watch;
};

/* Starts the clock. Borrows `call`. */
void event_begin(struct event *event, const char *kind, const struct call *call);

/* Leaves the work to the real library, for a reason. */
void event_bypass(struct event *event, enum reason reason);

/* Stops the clock, counts a hit or a miss, and takes the stack of a failure. */
void event_finish(struct event *event, int result);

/* Whether the cache was asked and had no result: a miss, or its like under readonly mode. */
bool event_missed(const struct event *event);

/* The owner's path, or NULL. */
const char *event_owner_path(struct event *event);

/* Starts the event's record. Before event_finish it is marked pending, and takes the stack: write
 * one before slow work, so that a process killed meanwhile leaves a trace of it, and a
 * terminal hears of the wait. */
void event_start_record(struct event *event, struct record *record);

/* Adds the fields that tell a call: api, tid and start_us. */
void event_record_call(struct record *record, const struct call *call, uint64_t start_us);
