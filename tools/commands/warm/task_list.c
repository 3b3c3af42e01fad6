#include "tools/commands/warm/task_list.h"

#include "common/base/array.h"
#include "common/compile/ptx_sidecars.h"
#include "common/image/select.h"
#include "tools/files/temp_folder.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    PTX_NS_PER_BYTE = 2000
};

static const struct mac_key no_mac_key;

/* The spool file is unlinked at once, so an interruption leaves nothing behind. */
bool task_list_open(struct task_list *list)
{
    char *folder = temp_folder_make();
    if (!folder)
        return false;
    struct buffer path = {0};
    buffer_printf(&path, "%s/inputs", folder);
    list->spool = fopen(buffer_string(&path), "w+xe");
    buffer_release(&path);
    temp_folder_remove(folder);
    return list->spool != NULL;
}

void task_list_release(struct task_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->tasks[i].label);
    free(list->tasks);
    intern_release(&list->seen);
    if (list->spool)
        fclose(list->spool);
    temp_folder_remove(list->scratch);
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

static struct task *add_task(struct task_list *list, const char *label, unsigned sm)
{
    struct task *task = ARRAY_PUSH(list->tasks, list->count);
    *task = (struct task){.label = strdup(label), .sm = sm};
    return task;
}

void task_list_add_failure(struct task_list *list, const char *label, unsigned sm,
                           const char *cause)
{
    task_fail(&add_task(list, label, sm)->outcome, "%s", cause);
}

static void spool(struct task_list *list, struct task *task, const struct entry *input)
{
    struct buffer signed_entry = {0};
    signed_entry_pack(input, (struct digest){0}, &no_mac_key, &signed_entry);
    task->input =
        (struct file_range){fileno(list->spool), (uint64_t)ftello(list->spool), signed_entry.size};
    if (signed_entry.size && fwrite(signed_entry.data, signed_entry.size, 1, list->spool) != 1)
        list->error = errno;
    buffer_release(&signed_entry);
}

bool task_read_input(struct file_range place, struct input *input)
{
    *input = (struct input){0};
    struct entry entry;
    bool ok = !signed_entry_read(place, (struct digest){0}, &no_mac_key, &entry) &&
              input_read(input, &entry);
    entry_release(&entry);
    return ok;
}

static bool is_new(struct task_list *list, struct digest key)
{
    size_t known = list->seen.count;
    return intern_add(&list->seen, digest_view(&key)) > known;
}

/* Whether the result is cached. If so, also stores its sidecars and sends it to the remote, in case
 * an earlier run did not. */
static bool find_cached(struct task_list *list, const struct ptx_job *job,
                        const struct ptx_keys *keys, struct task_outcome *outcome)
{
    struct entry result;
    enum tier tier;
    if (tiers_get(list->tiers, keys->result, &result, &tier))
        return false;
    if (tier != TIER_SEED)
        ptx_sidecars_keep(list->tiers, job, keys, &result);
    task_succeed(outcome, TASK_CACHED,
                 tier == TIER_LOCAL ? tiers_share(list->tiers, keys->result, &result)
                                    : REASON_NONE);
    entry_release(&result);
    return true;
}

static void plan_compile(struct task_list *list, struct task *task, const struct ptx_job *job)
{
    struct entry input;
    task->cost_ns = task->size_bytes * PTX_NS_PER_BYTE;
    input_of_ptx(job, &(struct entry){0}, &input);
    spool(list, task, &input);
    entry_release(&input);
}

/* A driver loads no cubin of a later major version, whichever ptxas made it. */
static void fail_as_too_new(struct task *task, const struct image_entry *entry,
                            const struct ptx_compiler *usual)
{
    bool needs_driver = !ptx_compiler_is_program(usual) &&
                        entry->isa_major > select_newest_isa(usual->cuda_version).major;
    task_fail(&task->outcome, "PTX %u.%u is too new for %s; %s", entry->isa_major, entry->isa_minor,
              usual->name,
              needs_driver ? "it needs a newer driver" : "set JITLENS_PTXAS to a newer ptxas");
}

void task_list_add_ptx(struct task_list *list, struct ptx_job job)
{
    struct ptx_keys keys = {0};
    bool has_any = list->compilers->usual.path != NULL;
    job.compiler = has_any ? compilers_choose(list->compilers, job.entry) : NULL;
    enum reason reason = ptx_job_keys(&job, &keys);
    if (!reason && !is_new(list, keys.input))
        return;
    struct task *task = add_task(list, job.label, job.sm);
    task->compiler = job.compiler;
    task->outcome.key = keys.result;
    task->size_bytes = job.entry->size_bytes;
    if (reason)
        task_fail(&task->outcome, "%s (%s)", reason_cause(reason), reason_name(reason));
    else if (!has_any)
        task_fail(&task->outcome, "there is neither a driver nor a ptxas; set JITLENS_PTXAS");
    else if (!job.compiler)
        fail_as_too_new(task, job.entry, &list->compilers->usual);
    else if (!find_cached(list, &job, &keys, &task->outcome))
        plan_compile(list, task, &job);
}

void task_list_add_nvrtc(struct task_list *list, const struct entry *input)
{
    struct task *task = add_task(list, *input->label ? input->label : "an NVRTC program", 0);

    task->cost_ns = input->compile_ns;
    spool(list, task, input);
}

static int compare_costs(const void *a, const void *b)
{
    const struct task *first = a;
    const struct task *second = b;
    if (first->cost_ns == second->cost_ns)
        return strcmp(first->label, second->label);
    return first->cost_ns < second->cost_ns ? 1 : -1;
}

bool task_list_close(struct task_list *list)
{
    if (fflush(list->spool) != 0 || !(list->scratch = temp_folder_make()))
        list->error = errno;
    if (list->tasks)
        qsort(list->tasks, list->count, sizeof(*list->tasks), compare_costs);
    return !list->error;
}

void task_list_check_results(struct task_list *list)
{
    for (struct task *task = list->tasks; task < list->tasks + list->count; task++) {
        bool should_exist =
            task->outcome.state == TASK_COMPILED || task->outcome.state == TASK_CACHED;
        struct digest key = task->outcome.key;
        if (!should_exist || store_touch(tiers_store(list->tiers), key))
            continue;
        struct entry shared;
        if (!tiers_next(list->tiers, key, &(struct tiers_walk){0}, &shared))
            task_fail_as_evicted(&task->outcome);
        entry_release(&shared);
    }
}
