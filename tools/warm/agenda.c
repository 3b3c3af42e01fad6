#include "tools/warm/agenda.h"

#include "common/base/array.h"
#include "common/compile/ptx_traces.h"
#include "common/image/select.h"
#include "tools/scratch.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    PTX_NS_PER_BYTE = 2000
};

static const struct mac_key no_mac_key;

/* The file has no name, so an interruption leaves nothing. */
bool agenda_open(struct agenda *agenda)
{
    char *folder = scratch_make();
    if (!folder)
        return false;
    struct buffer path = {0};
    buffer_printf(&path, "%s/inputs", folder);
    agenda->spool = fopen(buffer_string(&path), "w+xe");
    buffer_release(&path);
    scratch_remove(folder);
    return agenda->spool != NULL;
}

void agenda_release(struct agenda *agenda)
{
    for (size_t i = 0; i < agenda->count; i++)
        free(agenda->tasks[i].label);
    free(agenda->tasks);
    intern_release(&agenda->seen);
    if (agenda->spool)
        fclose(agenda->spool);
    scratch_remove(agenda->scratch);
}

void task_fail(struct task_outcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->cause, sizeof(outcome->cause), format, arguments);
    va_end(arguments);
    outcome->cause[strcspn(outcome->cause, "\n")] = '\0';
    outcome->state = TASK_FAILED;
}

void task_fail_as_evicted(struct task_outcome *outcome)
{
    task_fail(outcome, "it was evicted again; raise JITLENS_MAX_SIZE");
}

void task_succeed(struct task_outcome *outcome, enum task_state state, enum reason sharing)
{
    outcome->state = state;
    if (sharing)
        task_fail(outcome, "stored only here: %s (%s)", reason_cause(sharing),
                  reason_name(sharing));
}

static struct task *add_task(struct agenda *agenda, const char *label, unsigned sm)
{
    char *copy = strdup(label);
    struct task *task = copy ? ARRAY_PUSH(agenda->tasks, agenda->count) : NULL;
    if (task) {
        *task = (struct task){.label = copy, .sm = sm};
    } else {
        free(copy);
        agenda->error = ENOMEM;
    }
    return task;
}

void agenda_add_failure(struct agenda *agenda, const char *label, unsigned sm, const char *cause)
{
    struct task *task = add_task(agenda, label, sm);
    if (task)
        task_fail(&task->outcome, "%s", cause);
}

static void spool(struct agenda *agenda, struct task *task, const struct entry *input)
{
    struct buffer parcel = {0};
    if (!input->kind || !parcel_pack(input, (struct digest){0}, &no_mac_key, &parcel))
        agenda->error = ENOMEM;
    task->input =
        (struct parcel_place){fileno(agenda->spool), (uint64_t)ftello(agenda->spool), parcel.size};
    if (parcel.size && fwrite(parcel.data, parcel.size, 1, agenda->spool) != 1)
        agenda->error = errno;
    buffer_release(&parcel);
}

bool task_read_input(struct parcel_place place, struct input *input)
{
    *input = (struct input){0};
    struct entry entry;
    bool ok =
        !parcel_read(place, (struct digest){0}, &no_mac_key, &entry) && input_read(input, &entry);
    entry_release(&entry);
    return ok;
}

static bool is_new(struct agenda *agenda, struct digest key)
{
    size_t known = agenda->seen.count;
    if (!intern_add(&agenda->seen, digest_view(&key)))
        agenda->error = ENOMEM;
    return agenda->seen.count > known;
}

/* Completes what an earlier run may have left undone. */
static bool find_cached(struct agenda *agenda, const struct ptx_job *job,
                        const struct ptx_keys *keys, struct task_outcome *outcome)
{
    struct entry result;
    enum tier tier;
    if (tiers_get(agenda->tiers, keys->result, &result, &tier))
        return false;
    if (tier != TIER_SEED)
        ptx_traces_keep(agenda->tiers, job, keys, &result);
    task_succeed(outcome, TASK_CACHED,
                 tier == TIER_LOCAL ? tiers_share(agenda->tiers, keys->result, &result)
                                    : REASON_NONE);
    entry_release(&result);
    return true;
}

static void plan_compile(struct agenda *agenda, struct task *task, const struct ptx_job *job)
{
    struct entry input;
    task->cost_ns = task->size_bytes * PTX_NS_PER_BYTE;
    input_of_ptx(job, &(struct entry){0}, &input);
    spool(agenda, task, &input);
    entry_release(&input);
}

/* A driver loads no cubin of a later major version, whichever ptxas made it. */
static void fail_as_too_new(struct task *task, const struct image_entry *entry,
                            const struct ptx_compiler *usual)
{
    bool needs_driver =
        !usual->is_program && entry->isa_major > select_newest_isa(usual->cuda_version).major;
    task_fail(&task->outcome, "PTX %u.%u is too new for %s; %s", entry->isa_major, entry->isa_minor,
              usual->name,
              needs_driver ? "it needs a newer driver" : "set JITLENS_PTXAS to a newer ptxas");
}

void agenda_add_ptx(struct agenda *agenda, struct ptx_job job)
{
    struct ptx_keys keys = {0};
    bool has_any = agenda->compilers->usual.path != NULL;
    job.compiler = has_any ? compilers_choose(agenda->compilers, job.entry) : NULL;
    enum reason reason = ptx_job_keys(&job, &keys);
    struct task *task =
        reason || is_new(agenda, keys.input) ? add_task(agenda, job.label, job.sm) : NULL;
    if (!task)
        return;
    task->compiler = job.compiler;
    task->outcome.key = keys.result;
    task->size_bytes = job.entry->size_bytes;
    if (reason)
        task_fail(&task->outcome, "%s (%s)", reason_cause(reason), reason_name(reason));
    else if (!has_any)
        task_fail(&task->outcome, "there is neither a driver nor a ptxas; set JITLENS_PTXAS");
    else if (!job.compiler)
        fail_as_too_new(task, job.entry, &agenda->compilers->usual);
    else if (!find_cached(agenda, &job, &keys, &task->outcome))
        plan_compile(agenda, task, &job);
}

void agenda_add_nvrtc(struct agenda *agenda, const struct entry *input)
{
    struct task *task = add_task(agenda, *input->label ? input->label : "an NVRTC program", 0);
    if (!task)
        return;
    task->cost_ns = input->compile_ns;
    spool(agenda, task, input);
}

static int compare_costs(const void *a, const void *b)
{
    const struct task *first = a;
    const struct task *second = b;
    if (first->cost_ns == second->cost_ns)
        return strcmp(first->label, second->label);
    return first->cost_ns < second->cost_ns ? 1 : -1;
}

bool agenda_close(struct agenda *agenda)
{
    if (fflush(agenda->spool) != 0 || !(agenda->scratch = scratch_make()))
        agenda->error = errno;
    if (agenda->tasks)
        qsort(agenda->tasks, agenda->count, sizeof(*agenda->tasks), compare_costs);
    return !agenda->error;
}

void agenda_check_results(struct agenda *agenda)
{
    for (struct task *task = agenda->tasks; task < agenda->tasks + agenda->count; task++) {
        bool should_exist =
            task->outcome.state == TASK_COMPILED || task->outcome.state == TASK_CACHED;
        struct digest key = task->outcome.key;
        if (!should_exist || store_touch(tiers_store(agenda->tiers), key))
            continue;
        struct entry shared;
        if (!tiers_next(agenda->tiers, key, &(struct tiers_walk){0}, &shared))
            task_fail_as_evicted(&task->outcome);
        entry_release(&shared);
    }
}
