/* What `jitlens warm` has to compile, and what became of it. Inputs wait in a file, not in memory.
 */
#pragma once

#include "common/base/intern.h"
#include "common/cache/tiers.h"
#include "common/compile/input.h"
#include "tools/commands/warm/compilers.h"

#include <stdio.h>

enum task_state {
    TASK_WAITING,
    TASK_CACHED,
    TASK_COMPILED,
    TASK_FAILED,
    TASK_STATE_COUNT
};

struct task_outcome {
    enum task_state state;
    struct digest key; /* Of the result. For NVRTC, only the worker learns it. */
    char cause[240];   /* Of a failure. */
};

struct task {
    char *label;
    const struct ptx_compiler *compiler; /* NULL for NVRTC, and for PTX that failed at once. */
    unsigned sm;                         /* 0 for NVRTC. */
    uint64_t size_bytes;                 /* Of PTX. */
    uint64_t cost_ns;                    /* A guess, for one core. */
    struct file_range input;
    struct task_outcome outcome;
};

struct task_list {
    struct tiers *tiers;
    const struct compilers *compilers;
    const char *nvrtc; /* To use in place of the recorded ones, or NULL. */
    char *scratch;     /* A temporary folder for the workers' logs. */
    FILE *spool;       /* Holds the inputs. */
    struct intern seen;
    struct task *tasks;
    size_t count;
    int error; /* The first errno value that made it incomplete. */
};

/* The caller sets the first three members. False with errno. Release it either way. */
bool task_list_open(struct task_list *list);
void task_list_release(struct task_list *list);

/* Equal jobs make one task. `job` has no compiler yet. */
void task_list_add_ptx(struct task_list *list, struct ptx_job job);
void task_list_add_nvrtc(struct task_list *list, const struct entry *input);
void task_list_add_failure(struct task_list *list, const char *label, unsigned sm,
                           const char *cause);

/* Puts the costliest first. False if `error` is set. */
bool task_list_close(struct task_list *list);

/* After the work: fails the tasks whose results no tier holds any more. */
void task_list_check_results(struct task_list *list);

/* For a worker. Release *input either way. */
bool task_read_input(struct file_range place, struct input *input);

/* `sharing` tells why the remote did not get the result, which is a failure. */
void task_succeed(struct task_outcome *outcome, enum task_state state, enum reason sharing);
void task_fail(struct task_outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void task_fail_as_evicted(struct task_outcome *outcome);
