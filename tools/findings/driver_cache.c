/* A driver cache that cannot do its job. It matters for the PTX that jitlens left to the driver. */
#include "common/base/nvidia_cache.h"
#include "tools/findings/source.h"
#include "tools/format.h"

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
    name_id path, filesystem;
    uint64_t used_bytes, limit_bytes;
    bool has[FAULT_COUNT];
};

struct sighting {
    struct description first;
    uint64_t processes, compiles, compiling_ns;
};

struct state {
    struct description current; /* Of the log in hand. */
    struct sighting sightings[FAULT_COUNT];
};

static void add_record(void *context, const char *kind, const cJSON *record,
                       struct reading *reading)
{
    if (strcmp(kind, "driver_cache") != 0)
        return;
    struct state *state = context;
    struct nvidia_cache sizes = {.used_bytes = json_u64(json_item_in(record, "used_bytes")),
                                 .limit_bytes = json_u64(json_item_in(record, "limit_bytes"))};
    bool is_disabled = cJSON_IsTrue(json_item_in(record, "disabled"));
    state->current = (struct description){
        .path = reading_name(reading, json_string_in(record, "path")),
        .filesystem = reading_name(reading, json_string_in(record, "filesystem")),
        .used_bytes = sizes.used_bytes,
        .limit_bytes = sizes.limit_bytes,
        .has[FAULT_DISABLED] = is_disabled,
        .has[FAULT_UNWRITABLE] = cJSON_IsFalse(json_item_in(record, "writable")),
        .has[FAULT_FULL] = json_item_in(record, "used_bytes") && nvidia_cache_is_full(&sizes),
        .has[FAULT_NETWORK] = !is_disabled && cJSON_IsTrue(json_item_in(record, "network")),
    };
}

static void add_log(void *context, struct process_log *log, struct reading *reading)
{
    (void)reading;
    struct state *state = context;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        struct sighting *sighting = &state->sightings[fault];
        if (!state->current.has[fault])
            continue;
        if (!sighting->processes++)
            sighting->first = state->current;
        for (size_t i = 0; i < log->event_count; i++) {
            if (log->events[i].driver_jit == DRIVER_JIT_COMPILED) {
                sighting->compiles++;
                sighting->compiling_ns += event_compiling_ns(&log->events[i]);
            }
        }
    }
    state->current = (struct description){0};
}

static void add_evidence(struct draft *draft, enum fault fault, const struct sighting *sighting,
                         const struct reading *reading)
{
    const struct description *cache = &sighting->first;
    if (fault == FAULT_DISABLED)
        DRAFT_LINE(&draft->evidence, "CUDA_CACHE_DISABLE is 1");
    else if (!cache->path)
        DRAFT_LINE(&draft->evidence, "neither CUDA_CACHE_PATH nor HOME names a folder");
    else
        DRAFT_LINE(&draft->evidence, "its folder is %s%s%s", reading_text(reading, cache->path),
                   cache->filesystem ? ", on " : "",
                   cache->filesystem ? reading_text(reading, cache->filesystem) : "");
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

static void finish(void *context, struct findings *findings, struct reading *reading)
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
        add_evidence(&draft, fault, sighting, reading);
        add_remedy(&draft, fault, &sighting->first);
        findings_add(findings, &draft, reading);
    }
}

const struct finding_source driver_cache_source = {sizeof(struct state), add_record, add_log,
                                                   finish, NULL};
