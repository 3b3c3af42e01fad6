/* A link by nvJitLink or the driver, or a compile by libNVVM. It has a real handle, and each call
 * that adds an input or completes it is a step. A step's key covers that step and all earlier ones,
 * and its cache entry holds what the caller can see afterwards. A step that is in the cache is
 * known to succeed, so it is deferred: we answer it without calling the library. At the first step
 * that is not, we replay the deferred calls to the library, make the real call, and store the step.
 * As the libraries themselves require, one thread uses a handle at a time. */
#pragma once

#include "common/cache/entry/key.h"
#include "common/cache/pipeline.h"
#include "shim/engine/event.h"
#include "shim/engine/handle_map.h"

/* The part of a step's entry that lists the variables read by the library: see variable_reads.h. */
#define LINK_VARIABLES_PART "variables"

enum link_action {
    LINK_ADD_DATA,
    LINK_ADD_LAZILY,
    LINK_ADD_FILE,
    LINK_VERIFY,
    LINK_COMPLETE
};

/* One call, as its handler describes it. Everything is borrowed. */
struct link_request {
    enum link_action action;
    int type;
    bool is_untyped;       /* The library infers the type from the content. */
    const char *type_name; /* Static. */
    struct view data;      /* For a file, it is set once the file has been read. */
    const char *name;      /* For a file, its path. */
    struct view arguments; /* The call's other arguments, packed by the adapter for the key. */
};

struct link_step {
    struct link_request request; /* Points into the buffers below; its `data` does once copied. */
    struct buffer data, name, arguments;
    size_t size_bytes;
    void *real;
    struct digest content; /* Of the data. */
    struct digest key;
    struct entry entry; /* What the caller can see after this step. */
    bool was_found;     /* In the cache. */
};

struct link;

struct link_adapter {
    enum log_kind kind;
    const char *entry_kind;
    size_t link_bytes;    /* Of the adapter's structure, which starts with a struct link. */
    bool reads_past_size; /* The library finds the end of some inputs by their content. */
    /* Makes a deferred call. step->real is NULL if a changed file is added from memory instead. */
    int (*replay)(struct link *link, const struct link_step *step);
    /* Optional: these surround a series of replays. */
    void (*before_replay)(struct link *link);
    void (*after_replay)(struct link *link);
    /* Optional: precedes a real call whose result is to be stored. */
    void (*before_capture)(struct link *link);
    /* Stores the outputs of the real call in step->entry, which owns them. */
    enum reason (*capture)(struct link *link, struct link_step *step);
    /* Optional: adds the parts that can explain a miss, besides the link's options and inputs. */
    void (*add_miss_parts)(const struct link *link, struct miss_request *request);
};

struct link {
    struct handle_node node;
    const struct link_adapter *adapter;
    void *handle;
    const char *compiler;  /* Lives as long as the process. */
    const char *version;   /* Likewise. For miss explanations, if `compiler` has no version. */
    const char *identity;  /* The compiler's build-id; likewise. */
    struct buffer options; /* For the log, each followed by a NUL. */
    struct digest key;     /* Of the last step. */
    struct digest modes;   /* The number modes of the thread that created the link. */
    enum reason bypass;    /* Once set, every step is real and nothing is stored. */
    struct link_step *steps;
    size_t step_count;
    size_t real_count; /* The library has seen this many steps. */
    uint64_t work_ns;  /* The total time of the steps' real calls. */

    struct job job;    /* Of the last step. */
    bool is_compiling; /* That job needs a pipeline_end after the real call. */
    struct event event;
    uint64_t spent_ns; /* The time in the event's calls so far. */
    uint64_t call_start_ns;
    uint64_t real_start_ns;
    bool is_last_call; /* The last step completes the link. */
    bool is_announced;
    bool has_failed;
};

/* Call before the real Create function. NULL when memory runs out. */
struct link *link_new(const struct link_adapter *adapter, const struct call *call);

/* Call after the real Create. Finishes `key`, which covers the library and the options, and keeps
 * the link under `handle`. If Create failed, logs that and frees the link. Returns `result`. */
int link_created(struct link *link, struct key *key, void *handle, int result);

/* NULL for a handle whose creation we did not see. */
struct link *link_find(const struct link_adapter *adapter, const void *handle);

/* Call link_take before the real Destroy, which may return NULL, and link_free after it. */
struct link *link_take(const struct link_adapter *adapter, const struct call *call, void *handle);
void link_free(struct link *link);

/* Leaves this step and all later ones to the library. Only the first reason is kept. */
static inline void link_bypass(struct link *link, enum reason reason)
{
    if (!link->bypass)
        link->bypass = reason;
}

/* Starts a step. True if *result answers the call. Otherwise the handler makes the real call, and
 * passes its result through link_finish, whose `link` may be NULL. */
bool link_serve(struct link *link, const struct call *call, const struct link_request *request,
                int *result);
int link_finish(struct link *link, int result);

/* The last step if it is deferred, else NULL. */
const struct link_step *link_deferred_step(const struct link *link);

/* Replays the deferred steps before a call such as a getter. Returns the first error, or 0. */
int link_catch_up(struct link *link, const struct call *call);

static inline struct link_step *link_last_step(const struct link *link)
{
    return &link->steps[link->step_count - 1];
}

/* Whether the last step completed the link, and the link can be cached. */
static inline bool link_is_complete(const struct link *link)
{
    return !link->bypass && link->step_count &&
           link_last_step(link)->request.action == LINK_COMPLETE;
}

/* Stores a complete link's entry again, after the program has asked for another output. */
void link_store_again(struct link *link);
