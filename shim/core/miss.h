/* Why a request missed: what differs from the nearest request that was stored before.
 *
 * A hit calls none of this. After the compile, and after cache_keep if there was one:
 *
 *     struct miss_request request = {.kind = "nvrtc"};
 *     miss_add_compiler(&request, "nvrtc 13.0", build_id);
 *     miss_add_text(&request, MISS_OPTION, "-O3");
 *     miss_add(&request, MISS_SOURCE, NULL, source);
 *     miss_explain(event, &request);
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"

struct event;

/* The causes up to MISS_NAME are also the kinds of part that a request has. Notes in the store
 * hold their numbers. Where several differ, the first is the event's cause. */
enum miss_cause {
    MISS_UNEXPLAINED,
    MISS_SOURCE, /* The source, or one input of a link, under its name if it has one. */
    MISS_COMPILER,
    MISS_TARGET,
    MISS_OPTION,
    MISS_HEADER, /* As a part, a header that the program passed in memory. */
    MISS_NAME_EXPRESSION,
    MISS_NAME, /* Tells the program from others. Defaults such as "default_program" do not. */
    MISS_EVICTED,
    MISS_CONCURRENT,
    MISS_OTHER,
    MISS_NEVER_SEEN
};

/* The answer, as an event holds it. */
struct miss {
    enum miss_cause cause;
    char detail[384];
    char source[17]; /* A short digest. */
};

struct miss_request {
    const char *kind;         /* Only requests of one kind are compared. */
    bool name_is_outside_key; /* The name finds the program, and is never a cause. */
    struct buffer parts;
};

/* Each copies what it needs. `label` is for people, and may be NULL. */
void miss_add(struct miss_request *request, enum miss_cause part, const char *label,
              struct view content);
void miss_add_digest(struct miss_request *request, enum miss_cause part, struct view label,
                     struct digest content);

/* A target, an option, a name expression or a name. NULL adds nothing. */
void miss_add_text(struct miss_request *request, enum miss_cause part, const char *text);

/* Each option ends with a NUL. What follows `target_prefix` is added as a target. */
void miss_add_options(struct miss_request *request, struct view options, const char *target_prefix);

void miss_add_compiler(struct miss_request *request, const char *version, const char *id);

/* The build of the file that holds the source. Two sources in one build are two programs. */
void miss_add_build(struct miss_request *request, const char *id);

/* Notes the source's digest in the event and, for a miss or a look-up in vain under readonly mode,
 * the cause. If the event's result was stored, remembers the request. Releases `request`. */
void miss_explain(struct event *event, struct miss_request *request);

/* Gives a cause that the caller knows better. Call it before miss_explain, which then keeps it. */
void miss_set(struct event *event, enum miss_cause cause, const char *detail);

enum miss_change {
    MISS_CHANGED,
    MISS_NEW,
    MISS_GONE
};

/* miss_set for a file that a compile of the very same request had read, or looked for in vain. */
void miss_set_header(struct event *event, const char *path, enum miss_change change);

/* As the log spells it. NULL for MISS_UNEXPLAINED. */
const char *miss_cause_name(enum miss_cause cause);
