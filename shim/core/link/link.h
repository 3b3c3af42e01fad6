/* A link by nvJitLink or the driver, or a compile by libNVVM: a real handle, and a series of steps.
 *
 * Each step's key covers the step and all before it, and its cache entry holds what the caller can
 * see after it. A step whose entry exists is known to succeed, so it is deferred. Anything else
 * first replays the deferred steps, and is then made for real. A real step is claimed, and stored
 * as soon as it succeeds, so that others defer it. As with the libraries themselves, one thread
 * uses a handle at a time. */
#pragma once

#include "common/cache/claim.h"
#include "common/cache/key.h"
#include "shim/core/event.h"
#include "shim/core/handle_map.h"

/* Of a step's entry, if the adapter gives it one: see variable_reads_note. */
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
    bool is_untyped;       /* The library tells the type from the content. */
    const char *type_name; /* Static. */
    struct view data;      /* Of a file, filled when it has been read. */
    const char *name;      /* Or the file's path. */
    struct view arguments; /* Whatever else decides the outcome, in the adapter's own form. */
};

struct link_step {
    struct link_request request; /* Points into the buffers; `data` only if it was copied. */
    struct buffer data, name, arguments;
    size_t size_bytes;
    void *real;
    struct digest content; /* Of the data. */
    struct digest key;
    struct entry outcome;
    bool was_found; /* In the cache. */
};

struct link;

struct link_adapter {
    const char *kind; /* Of the event. */
    const char *entry_kind;
    size_t link_bytes;    /* Of the adapter's structure, which starts with a struct link. */
    bool reads_past_size; /* The library finds the end of some inputs by their content. */
    /* Makes a deferred call. step->real is NULL where a file has become data. */
    int (*replay)(struct link *link, const struct link_step *step);
    /* Optional: these surround a series of replays. */
    void (*before_replay)(struct link *link);
    void (*after_replay)(struct link *link);
    /* Optional: precedes a real call whose outcome is to be stored. */
    void (*before_capture)(struct link *link);
    /* Sets step->outcome to an owning entry of what the real call has just left. */
    enum reason (*capture)(struct link *link, struct link_step *step);
    /* Optional: adds what the key holds beside the link's options and inputs. */
    void (*add_miss_parts)(const struct link *link, struct miss_request *request);
};

struct link {
    struct handle_node node;
    const struct link_adapter *adapter;
    void *handle;
    const char *compiler;  /* Lives as long as the process. */
    const char *version;   /* Likewise. Explains a miss, where `compiler` names no version. */
    const char *identity;  /* The compiler's build-id; likewise. */
    struct buffer options; /* For the log, each followed by a NUL. */
    struct digest key;     /* Of the last step. */
    struct digest modes;   /* Of the thread that created it: see current_modes. */
    enum reason bypass;    /* Once set, every step is real and nothing is stored. */
    struct link_step *steps;
    size_t step_count;
    size_t real_count; /* The library has seen this many steps. */
    uint64_t work_ns;  /* What the steps take when they are real. */

    struct claim claim; /* Of the step that is being made. */
    struct event event;
    uint64_t spent_ns; /* In the event's earlier calls. */
    uint64_t call_start_ns;
    uint64_t real_start_ns;
    bool is_completing;
    bool is_announced;
    bool has_failed;
};

/* Starts a link ahead of the real Create. NULL when memory runs out. */
struct link *link_new(const struct link_adapter *adapter, const struct call *call);

/* Ends the Create: takes over `key`, which covers the library and the options, and files the link
 * under `handle`. After a failure it records that and frees the link. Gives `result`. */
int link_created(struct link *link, struct key *key, void *handle, int result);

/* NULL for a handle that we do not follow. */
struct link *link_find(const struct link_adapter *adapter, const void *handle);

/* Call ahead of the real Destroy, and free the link after it. Both accept what link_find lacks. */
struct link *link_take(const struct link_adapter *adapter, const struct call *call, void *handle);
void link_free(struct link *link);

/* Leaves this and all later steps to the library. The first reason stays. */
void link_bypass(struct link *link, enum reason reason);

/* True when the call is answered, with *result. Otherwise the handler makes the real call, and
 * passes its result through link_finish, which accepts NULL. */
bool link_serve(struct link *link, const struct call *call, const struct link_request *request,
                int *result);
int link_finish(struct link *link, int result);

/* For link_adapter.capture: makes a copy of `entry` the step's outcome. `cubin` may be empty. */
enum reason link_set_outcome(struct link_step *step, struct entry *entry, struct view cubin);

/* The last step if it is deferred, else NULL. */
const struct link_step *link_deferred_step(const struct link *link);

/* Replays the deferred steps, for a call that is no step. Gives the first failure, or 0. */
int link_catch_up(struct link *link, const struct call *call);

/* Whether the last step was a successful final one, whose entry may be replaced. */
bool link_is_complete(const struct link *link);

/* Captures and stores a complete link again, when it has more to show. */
void link_store_again(struct link *link);
