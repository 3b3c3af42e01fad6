/* A worker of `warm` that takes one PTX entry through the cache's pipeline. */
#include "common/cache/pipeline.h"
#include "common/compile/nvidia_result.h"
#include "common/compile/ptx_sidecars.h"
#include "common/host/cpus.h"
#include "tools/commands/warm/worker.h"

struct warm_job {
    struct job job;
    const struct ptx_job *ptx;
    struct ptx_keys keys;
    struct entry result;
};

static enum reason make_keys(struct job *job, struct digest *claim_key)
{
    struct warm_job *warm = (struct warm_job *)job;
    enum reason reason = ptx_job_keys(warm->ptx, &warm->keys);
    *claim_key = warm->keys.result;
    return reason;
}

static bool find(struct job *job)
{
    struct warm_job *warm = (struct warm_job *)job;
    return pipeline_fetch(job, warm->keys.result, &warm->result);
}

static const struct entry *find_in_nvidia_cache(struct job *job)
{
    struct warm_job *warm = (struct warm_job *)job;
    return nvidia_result_find(warm->ptx, &warm->result) ? &warm->result : NULL;
}

static const struct job_kind kind = {make_keys, find, .find_in_nvidia_cache = find_in_nvidia_cache};

static void judge(const struct outcome *cache, const struct buffer *errors,
                  struct task_outcome *outcome)
{
    enum reason reason = outcome_reason(cache);
    if (cache->is_stored)
        task_succeed(outcome, cache->use == CACHE_HIT ? TASK_CACHED : TASK_COMPILED,
                     cache->store_fault);
    else if (cache->use == CACHE_HIT && !reason)
        task_succeed(outcome, TASK_CACHED, REASON_NONE);
    else if (errors->size)
        task_fail(outcome, "%s", buffer_string(errors));
    else
        task_fail(outcome, "%s (%s)", reason_cause(reason), reason_name(reason));
}

static void obtain(struct tiers *tiers, const struct ptx_job *ptx, struct task_outcome *outcome)
{
    struct outcome cache = {0};
    struct warm_job warm = {{&kind, tiers, &cache, .must_compile = true}, .ptx = ptx};
    struct buffer errors = {0};
    if (pipeline_begin(&warm.job) == JOB_COMPILE) {
        enum reason failure = ptx_job_compile(ptx, &warm.result, &errors);
        pipeline_end(&warm.job, warm.keys.result, &warm.result, failure);
    }
    ptx_sidecars_update(tiers, ptx, &warm.keys, &warm.result, &cache);
    judge(&cache, &errors, outcome);
    store_evict(tiers_store(tiers));
    entry_release(&warm.result);
    buffer_release(&errors);
}

void worker_compile_ptx(const struct task_list *list, const struct task *task, unsigned threads,
                        struct task_outcome *outcome)
{
    struct input input;
    bool is_read = task_read_input(task->input, &input);
    struct ptx_job *job = &input.ptx;
    job->compiler = task->compiler;
    job->label = task->label;
    job->threads = cpus_startable_threads(threads);
    if (is_read && number_modes_adopt(input.modes))
        obtain(list->tiers, job, outcome);
    else
        task_fail(outcome, "its input could not be read back");
    input_release(&input);
}
