/* An event: a registration, load, compile or link, with the conclusions drawn from its record and,
 * for a load, from the look-ups of its kernels.
 *
 * A field needs a member here only if several parts compute with it. Any other is read from
 * `record`, as in json_string(event->record, LOG_FIELD(key)). */
#pragma once

#include "common/image/verdict.h"
#include "tools/base/names.h"
#include "tools/logs/json.h"

/* A call that asked a load for a kernel, or for something else that made the driver finish the
 * load. */
struct lookup {
    const char *kernel; /* A name; NULL if it asked for something else. */
    const char *api;
    uint64_t offset; /* Of its record in the log. */
    uint64_t start_us, elapsed_ns;
    int result;
    bool compiled, follows_compile, more_kernels;
};

/* The strings are names (see names.h), or NULL. The other pointers last until the next event. */
struct event {
    const cJSON *record;
    const cJSON *stack; /* Of the failed look-up, or else of the call; or NULL. */
    enum log_kind kind;
    enum cache_use cache;
    bool stored;     /* Its result was written to the store. */
    bool unfinished; /* The log ends before the call does. */
    bool is_program; /* A compiler that ran as a program. */
    bool is_step;    /* Another compiler program started it, and that one's time includes it. */
    bool is_repeat;  /* A hit on what its process had asked for before. It saves nothing. */
    int result;      /* Of the call, or else of the failed look-up. */
    const char *owner;
    const char *reason;
    const char *bypass_reason; /* Where a failure has taken the place of the bypass's reason. */
    const char *miss_cause, *miss_detail;
    const char *name, *compiler; /* Of a compile or a link. */
    uint64_t start_us;
    uint64_t call_ns;      /* Without the look-ups. */
    uint64_t elapsed_ns;   /* With them. */
    uint64_t compile_ns;   /* For a hit, of the compile that made the entry. */
    uint64_t compiling_ns; /* That a compiler is known to have run: ours, the driver's or the
                              program's. */
    uint64_t step_ns;      /* The same for a step, whose `compiling_ns` is 0. */
    uint64_t saved_ns;     /* By a hit. */
    uint64_t waited_ns, remote_ns;

    /* Of a load. */
    const struct lookup *lookups;
    size_t lookup_count;
    const struct lookup *failed_lookup; /* The first whose error concerns the image, or NULL. */
    const char *first_kernel, *failed_kernel;
    bool more_kernels; /* Further look-ups were not logged. */
    const char *device;
    const char *file; /* That the program asked the driver to read. */
    bool from_heap;   /* The program made or read the image at run time. */
    enum driver_jit driver_jit;
    enum verdict predicted, verdict;
    bool observed, contradicted; /* See struct settled_verdict. */
};

/* LOG_KIND_COUNT if the record's kind is unknown. */
enum log_kind event_kind_of(const cJSON *record);

struct lookup event_read_lookup(const cJSON *record, uint64_t offset);

/* Borrows the record and the look-ups. */
void event_read(struct event *event, const cJSON *record, const struct lookup *lookups,
                size_t lookup_count);

/* When the compiler began, as it follows the remote and the wait; 0 if that is unknown. */
uint64_t event_compile_start_us(const struct event *event);

/* The name of a load's verdict, if that is known, or else of the kind. */
const char *event_outcome(enum log_kind kind, enum verdict verdict);

/* The entries of a load's image as a name, such as "sm_80, compute_90 (PTX 8.4)"; or NULL. */
const char *event_holdings(const struct event *load);

/* The last part of an owner's or a file's path; "(unknown owner)" for NULL. */
const char *event_file_name(const char *path);

/* The cause that a reason's name stands for. NULL for NULL, and for a name that we do not know. */
const char *event_reason_cause(const char *reason);
