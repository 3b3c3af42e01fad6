/* An event: one load, compile or link by the application, from its start to its line in the log. */
#pragma once

#include "common/cache/outcome.h"
#include "shim/api/api.h"
#include "shim/engine/notice.h"
#include "shim/engine/stack.h"

struct event {
    enum log_kind kind;
    const struct call *call;
    uint64_t id; /* 0 until it has begun. */
    uint64_t start_us;
    uint64_t start_ns;
    const struct owner *owner; /* The caller's, when this is left NULL. */

    bool was_pending;
    bool is_finished;
    int result;
    uint64_t elapsed_ns;

    struct outcome outcome;
    bool has_input;
    struct digest input; /* The key under which its input is kept. */
    struct stack stack;
    struct notice_watch *watch;
};

/* Starts the clock. Borrows `call`. */
void event_begin(struct event *event, enum log_kind kind, const struct call *call);

/* Adds this thread's latest requests to the remote, and pauses a remote that costs more time than
 * it saves. event_finish does so; an event of several calls must do so after each of the others. */
void event_review_remote(struct event *event);

/* Stops the clock, counts the outcome, and takes the stack of a failure. */
void event_finish(struct event *event, int result);

/* The owner's path, or NULL. */
const char *event_owner_path(struct event *event);

/* Starts the event's record. Before event_finish the record is marked pending, and has the stack.
 * Write one ahead of slow work: a process that is killed meanwhile then leaves a record of that
 * work, and a slow compile gets a notice on the terminal. */
void event_start_record(struct event *event, struct record *record);

/* Adds the fields that tell a call: api, tid and start_us. */
void event_record_call(struct record *record, const struct call *call, uint64_t start_us);
