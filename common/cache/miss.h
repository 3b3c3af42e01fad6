/* Explains a miss by comparing the request with the most similar one that was stored before. A kind
 * of compile lists the parts of its request with the miss_add functions, and the pipeline then
 * calls miss_explain. None of this runs on a hit. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"

struct store;

/* The causes up to MISS_NAME are also the kinds of part that a request has. Their numbers are
 * stored. If parts of several kinds differ, the kind that comes first here is the cause. */
enum miss_cause {
    MISS_UNEXPLAINED,
    MISS_SOURCE, /* The source, or one input of a link, under its name if it has one. */
    MISS_COMPILER,
    MISS_TARGET,
    MISS_OPTION,
    MISS_HEADER, /* As a part, a header that the program passed in memory. */
    MISS_NAME_EXPRESSION,
    MISS_NAME, /* The program's name, unless it is a default such as "default_program". */
    MISS_EVICTED,
    MISS_CONCURRENT,
    MISS_OTHER,
    MISS_NEVER_SEEN,
    MISS_FOLDER /* As a part, what the key holds of a folder. Compared if all else is equal. */
};

/* The explanation of a miss. */
struct miss {
    enum miss_cause cause;
    char detail[384];
    char source[17]; /* A short digest. */
};

struct miss_request {
    const char *kind;         /* Only requests of one kind are compared. NULL for none. */
    bool name_is_outside_key; /* If so, a changed name is never the cause of a miss. */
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

/* Adds the build-id of the source's file. Two sources in one build count as unrelated. */
void miss_add_build(struct miss_request *request, const char *id);

/* How the look-up of a request went. */
struct miss_lookup {
    struct store *store;
    uint64_t start_us;
    const struct digest *key; /* Of the result; NULL if only a compile would tell it. */
    bool has_missed;          /* False for a bypass, which needs no cause. */
    bool is_stored;
};

/* Puts the source's digest in *miss and, after a miss, its cause. If the result was stored,
 * remembers the request so that later misses can be compared with it. Releases `request`. */
void miss_explain(struct miss *miss, struct miss_request *request,
                  const struct miss_lookup *lookup);

/* Sets a cause that the caller knows already. A later miss_explain keeps it. */
void miss_set(struct miss *miss, enum miss_cause cause, const char *detail);

enum miss_change {
    MISS_CHANGED,
    MISS_NEW,
    MISS_GONE
};

/* Like miss_set, for a file that has changed since the same request was last compiled. */
void miss_set_header(struct miss *miss, const char *path, enum miss_change change);

/* As the log spells it. NULL for MISS_UNEXPLAINED. */
const char *miss_cause_name(enum miss_cause cause);
