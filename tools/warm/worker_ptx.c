#include "common/base/cpus.h"
#include "common/cache/claim.h"
#include "common/compile/ptx_traces.h"
#include "tools/warm/worker.h"

static void compile_and_keep(struct tiers *tiers, const struct ptx_job *job,
                             const struct ptx_keys *keys, struct task_outcome *outcome)
{
    struct entry result = {0};
    struct buffer errors = {0};
    enum reason reason = ptx_job_compile(job, &result, &errors);
    enum reason sharing = REASON_NONE;
    if (!reason)
        reason = tiers_put(tiers, keys->result, &result, &sharing);
    if (!reason)
        ptx_traces_keep(tiers, job, keys, &result);

    if (reason && errors.size)
        task_fail(outcome, "%s", buffer_string(&errors));
    else if (reason)
        task_fail(outcome, "%s (%s)", reason_cause(reason), reason_name(reason));
    else
        task_succeed(outcome, TASK_COMPILED, sharing);
    buffer_release(&errors);
    entry_release(&result);
}

static void compile_once(struct tiers *tiers, const struct ptx_job *job,
                         const struct ptx_keys *keys, struct task_outcome *outcome)
{
    struct claim claim = {.tiers = tiers, .key = keys->result};
    struct entry result;
    claim_take(&claim);
    if (tiers_get(tiers, keys->result, &result, NULL))
        compile_and_keep(tiers, job, keys, outcome);
    else
        outcome->state = TASK_CACHED;
    claim_release(&claim);
    entry_release(&result);
    store_evict(tiers_store(tiers));
}

void worker_compile_ptx(const struct agenda *agenda, const struct task *task, unsigned threads,
                        struct task_outcome *outcome)
{
    struct input input;
    struct ptx_keys keys;
    bool is_read = task_read_input(task->input, &input);
    struct ptx_job *job = &input.ptx;
    job->compiler = task->compiler;
    job->label = task->label;
    job->threads = cpus_startable_threads(threads);
    if (is_read && number_modes_adopt(input.modes) && !ptx_job_keys(job, &keys))
        compile_once(agenda->tiers, job, &keys, outcome);
    else
        task_fail(outcome, "its input could not be read back");
    input_release(&input);
}
