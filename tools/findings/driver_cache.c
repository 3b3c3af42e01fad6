/* A driver cache that cannot do its job. It matters for the PTX that jitlens left to the driver. */
#include "common/cuda/nvidia_cache.h"
#include "tools/cli/terminal.h"
#include "tools/findings/finder.h"

#include <inttypes.h>

enum fault {
    FAULT_DISABLED,
    FAULT_UNWRITABLE,
    FAULT_FULL,
    FAULT_NETWORK,
    FAULT_COUNT
};

static const struct {
    const char *id, *title, *remedy, *value;
} faults[FAULT_COUNT] = {
    [FAULT_DISABLED] = {"driver_cache_disabled", "is disabled",
                        "Turn it on:", "unset CUDA_CACHE_DISABLE"},
    [FAULT_UNWRITABLE] = {"driver_cache_unwritable", "cannot be written",
                          "Give it a writable folder:",
                          "export CUDA_CACHE_PATH=/tmp/cuda-$(id -u)"},
    [FAULT_FULL] = {"driver_cache_full", "is too small",
                    "Raise its limit; the driver allows 4 GiB at most:",
                    "export CUDA_CACHE_MAXSIZE=4294967296"},
    [FAULT_NETWORK] = {"driver_cache_network", "is on a network filesystem",
                       "Give it a local folder:", "export CUDA_CACHE_PATH=/tmp/cuda-$(id -u)"},
};

struct description {
    const char *path, *filesystem;
    uint64_t used_bytes, limit_bytes;
    bool has[FAULT_COUNT];
};

struct sighting {
    struct description first;
    uint64_t processes, compiles, compiling_ns;
};

struct state {
    struct description current; /* From the log that is being read. */
    struct sighting sightings[FAULT_COUNT];
};

static struct description describe(const cJSON *record)
{
    struct nvidia_cache sizes = {.used_bytes = json_u64(record, LOG_FIELD(used_bytes)),
                                 .limit_bytes = json_u64(record, LOG_FIELD(limit_bytes))};
    bool is_disabled = json_is_true(record, LOG_FIELD(disabled));
    return (struct description){
        .path = name_of(json_string(record, LOG_FIELD(path))),
        .filesystem = name_of(json_string(record, LOG_FIELD(filesystem))),
        .used_bytes = sizes.used_bytes,
        .limit_bytes = sizes.limit_bytes,
        .has[FAULT_DISABLED] = is_disabled,
        .has[FAULT_UNWRITABLE] = cJSON_IsFalse(json_item(record, LOG_FIELD(writable))),
        .has[FAULT_FULL] = json_item(record, LOG_FIELD(used_bytes)) && nvidia_cache_is_full(&sizes),
        .has[FAULT_NETWORK] = !is_disabled && json_is_true(record, LOG_FIELD(network)),
    };
}

static void add_log(void *context, const struct process_log *log)
{
    struct state *state = context;
    state->current = describe(process_log_latest(log, LOG_DRIVER_CACHE));
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
        if (state->current.has[fault] && !state->sightings[fault].processes++)
            state->sightings[fault].first = state->current;
}

static void add_event(void *context, const struct process_log *log, const struct event *event)
{
    (void)log;
    struct state *state = context;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        if (state->current.has[fault] && event->driver_jit == DRIVER_JIT_COMPILED) {
            state->sightings[fault].compiles++;
            state->sightings[fault].compiling_ns += event->compiling_ns;
        }
    }
}

static void add_evidence(struct draft *draft, enum fault fault, const struct sighting *sighting)
{
    const struct description *cache = &sighting->first;
    if (fault == FAULT_DISABLED)
        DRAFT_LINE(&draft->evidence, "CUDA_CACHE_DISABLE is 1");
    else if (!cache->path)
        DRAFT_LINE(&draft->evidence, "neither CUDA_CACHE_PATH nor HOME names a folder");
    else
        DRAFT_LINE(&draft->evidence, "its folder is %s%s%s", cache->path,
                   cache->filesystem ? ", on " : "", cache->filesystem ? cache->filesystem : "");
    if (fault == FAULT_FULL)
        DRAFT_LINE(&draft->evidence, "it holds at least %s of %s",
                   format_size(cache->used_bytes).text, format_size(cache->limit_bytes).text);
    if (sighting->compiles)
        DRAFT_LINE(&draft->evidence, "the driver compiled for %" PRIu64 " load%s",
                   sighting->compiles, findings_plural(sighting->compiles));
    else
        DRAFT_LINE(&draft->evidence, "the driver was not seen to compile in this run");
}

static void add_remedy(struct draft *draft, enum fault fault, const struct description *cache)
{
    if (fault == FAULT_FULL && cache->limit_bytes >= NVIDIA_CACHE_MAX_BYTES) {
        DRAFT_LINE(&draft->remedy, "Its limit is the most that the driver allows. Empty it, or "
                                   "give this job a CUDA_CACHE_PATH of its own.");
        return;
    }
    DRAFT_LINE(&draft->remedy, "%s", faults[fault].remedy);
    DRAFT_LINE(&draft->remedy, "%s", faults[fault].value);
}

static void finish(void *context, struct findings *findings)
{
    const struct state *state = context;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        const struct sighting *sighting = &state->sightings[fault];
        if (!sighting->processes)
            continue;
        struct draft draft = {.id = faults[fault].id,
                              .severity = sighting->compiles ? SEVERITY_SLOW : SEVERITY_RISK,
                              .cost_ns = sighting->compiling_ns,
                              .events = sighting->compiles};
        buffer_printf(&draft.title, "The driver's own cache %s", faults[fault].title);
        add_evidence(&draft, fault, sighting);
        add_remedy(&draft, fault, &sighting->first);
        findings_add(findings, &draft);
    }
}

const struct finding_source driver_cache_source = {
    .state_bytes = sizeof(struct state),
    .add_log = add_log,
    .add_event = add_event,
    .finish = finish,
};
