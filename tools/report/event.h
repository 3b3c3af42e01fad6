/* An event: a record of the log with its look-ups folded in. Only what a report computes with is
 * kept here. The other fields, stacks among them, stay in the file, at the offsets given. */
#pragma once

#include "common/image/verdict.h"
#include "tools/report/json_line.h"
#include "tools/report/reading.h"

enum event_kind {
    EVENT_REGISTER,
    EVENT_LOAD,
    EVENT_COMPILE,
    EVENT_LINK,
    EVENT_KIND_COUNT
};

enum cache_use {
    CACHE_USE_NONE,
    CACHE_USE_HIT,
    CACHE_USE_MISS,
    CACHE_USE_BYPASS,
    CACHE_USE_COUNT
};

enum driver_jit {
    DRIVER_JIT_NONE,
    DRIVER_JIT_COMPILED,
    DRIVER_JIT_CACHED,
    DRIVER_JIT_UNKNOWN,
    DRIVER_JIT_COUNT
};

extern const char *const event_kind_names[EVENT_KIND_COUNT];
extern const char *const cache_use_names[CACHE_USE_COUNT];
extern const char *const driver_jit_names[DRIVER_JIT_COUNT]; /* NULL for DRIVER_JIT_NONE. */

/* What the look-ups of one load add up to. */
struct lookups {
    uint64_t elapsed_ns;
    uint64_t failure_offset; /* Of the record that gave `result`. */
    int result;              /* The first that judged the image, or 0. */
    name_id failed_kernel;
    uint32_t first_kernel; /* Counting from 1, in the log's `kernels`. */
    uint32_t last_kernel;
    uint32_t first_other; /* The same for look-ups of no kernel, which go by their function. */
    bool any, succeeded, compiled, follow_compile, more_kernels;
};

struct event {
    uint64_t offset; /* Of its record. */
    uint64_t start_us;
    uint64_t call_ns; /* Without the look-ups. */
    uint64_t setup_ns;
    uint64_t compile_ns;
    uint64_t waited_ns; /* For another thread or process that compiled the same. */
    struct lookups lookups;
    int result;
    uint32_t tid;
    name_id owner, reason, bypass_reason;
    name_id name, compiler; /* Of a compile. */
    name_id miss_cause, miss_detail;
    name_id device;
    name_id file;             /* That the program asked the driver to read. */
    name_id holds;            /* The image's entries, such as "sm_80, compute_90 (PTX 8.4)". */
    enum event_kind kind : 8; /* Narrow, since a log may hold millions. */
    enum cache_use cache : 8;
    enum driver_jit driver_jit : 8;
    enum verdict predicted : 8;
    enum verdict verdict : 8;
    bool deferred, unfinished, observed, contradicted, has_stack;
    bool from_heap; /* A load of an image that the program made or read at run time. */
    bool is_bare;   /* The image is a cubin or PTX, and no fatbin. */
    bool has_reuse; /* The record tells of another compiler's cubin. */
    bool is_rescued;
};

/* EVENT_KIND_COUNT for a record that is no event. */
enum event_kind event_kind_from_name(const char *name);

/* Fills *event from its record, or from one that replaces it. Its look-ups stay. */
void event_read(struct event *event, enum event_kind kind, const cJSON *record, uint64_t offset,
                struct reading *reading);

/* Gives the name of the kernel that was asked for, or 0. */
name_id event_add_lookup(struct event *load, const cJSON *record, uint64_t offset,
                         struct reading *reading);

/* Draws the conclusions. Call it once, after the last record of the file. */
void event_settle(struct event *event, struct reading *reading);

/* The rest describe a settled event. */
uint64_t event_elapsed_ns(const struct event *event);

/* The verdict of a load that has one, or else the kind. */
const char *event_outcome(const struct event *event);

/* The time that a compiler is known to have run: ours, the driver's or the program's. */
uint64_t event_compiling_ns(const struct event *event);

/* For a hit, against the compile that made the entry; else 0. */
uint64_t event_saved_ns(const struct event *event);
