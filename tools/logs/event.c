#include "tools/logs/event.h"

static const char *name_in(const cJSON *object, const char *field)
{
    return name_of(json_string(object, field));
}

static int result_in(const cJSON *record)
{
    const cJSON *result = json_item(record, LOG_FIELD(result));
    return result ? result->valueint : 0;
}

static enum driver_jit driver_jit_in(const cJSON *record)
{
    return json_choice(record, LOG_FIELD(driver_jit), driver_jit_names, DRIVER_JIT_COUNT,
                       DRIVER_JIT_NONE);
}

static uint64_t minus(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

enum log_kind event_kind_of(const cJSON *record)
{
    return json_choice(record, LOG_FIELD(kind), log_kind_names, LOG_KIND_COUNT, LOG_KIND_COUNT);
}

struct lookup event_read_lookup(const cJSON *record, uint64_t offset)
{
    return (struct lookup){
        .kernel = name_in(record, LOG_FIELD(kernel)),
        .api = name_in(record, LOG_FIELD(api)),
        .offset = offset,
        .start_us = json_u64(record, LOG_FIELD(start_us)),
        .elapsed_ns = json_u64(record, LOG_FIELD(elapsed_ns)),
        .result = result_in(record),
        .compiled = driver_jit_in(record) == DRIVER_JIT_COMPILED,
        .follows_compile = json_is_true(record, LOG_FIELD(follows_compile)),
        .more_kernels = json_is_true(record, LOG_FIELD(more_kernels)),
    };
}

/* What the look-ups of one load show of the driver's work. */
struct lookup_evidence {
    bool succeeded, compiled, follows_compile;
};

static struct lookup_evidence fold_lookups(struct event *load)
{
    struct lookup_evidence evidence = {0};
    for (size_t i = 0; i < load->lookup_count; i++) {
        const struct lookup *lookup = &load->lookups[i];
        load->elapsed_ns += lookup->elapsed_ns;
        load->more_kernels |= lookup->more_kernels;
        load->first_kernel = name_or(load->first_kernel, lookup->kernel);
        if (!load->failed_lookup && verdict_is_image_error(lookup->result)) {
            load->failed_lookup = lookup;
            load->failed_kernel = lookup->kernel;
            load->result = load->result ? load->result : lookup->result;
        }
        evidence.succeeded |= lookup->result == 0;
        evidence.compiled |= lookup->compiled;
        evidence.follows_compile |= lookup->follows_compile;
    }
    return evidence;
}

static enum driver_jit conclude_driver_jit(const struct event *load, bool is_deferred,
                                           struct lookup_evidence evidence)
{
    /* The preload logs "cached" when it did not see the driver compile. That proves a hit in the
     * driver's cache only if the code was used, and no unhooked call can have compiled it first. */
    bool is_unproven =
        load->result || (is_deferred && !load->lookup_count) || evidence.follows_compile;
    bool left_to_driver = load->cache == CACHE_BYPASS && load->predicted == VERDICT_PTX_JIT;
    enum driver_jit logged = driver_jit_in(load->record);
    if (evidence.compiled)
        return DRIVER_JIT_COMPILED;
    if ((logged == DRIVER_JIT_CACHED && is_unproven) ||
        (logged == DRIVER_JIT_NONE && left_to_driver && !load->result))
        return DRIVER_JIT_UNKNOWN;
    return logged;
}

/* `failure` is derived from the error code alone, so a failure's reason that the preload logged is
 * more exact, and stays. */
static void conclude_reason(struct event *load, enum reason failure)
{
    bool is_bypass = load->cache == CACHE_BYPASS;
    if (failure == REASON_NONE || (load->reason && !is_bypass && !load->failed_lookup))
        return;
    if (failure == REASON_DRIVER_ERROR && is_bypass && load->predicted == VERDICT_UNKNOWN)
        return;
    const char *reason = name_of(reason_name(failure));
    if (is_bypass && load->reason != reason)
        load->bypass_reason = load->reason;
    load->reason = reason;
}

static void read_load(struct event *load)
{
    const cJSON *record = load->record;
    bool is_deferred = json_is_true(record, LOG_FIELD(deferred));
    const char *predicted = json_string(record, LOG_FIELD(predicted));
    load->predicted =
        verdict_from_name(predicted ? predicted : json_string(record, LOG_FIELD(verdict)));
    load->device = name_in(record, LOG_FIELD(device));
    load->file = name_in(record, LOG_FIELD(file));
    load->from_heap = !load->file && !json_item(record, LOG_FIELD(address));

    struct lookup_evidence evidence = fold_lookups(load);
    load->driver_jit = conclude_driver_jit(load, is_deferred, evidence);
    struct driver_answer answer = {
        .result = load->result,
        .is_final = (!is_deferred && !load->unfinished) || evidence.succeeded,
        .compiled = load->driver_jit == DRIVER_JIT_COMPILED,
    };
    struct settled_verdict settled = verdict_settle(load->predicted, answer);
    load->verdict = settled.verdict;
    load->observed = settled.observed;
    load->contradicted = settled.contradicted;
    conclude_reason(load, settled.failure);
}

/* Release 0.1 did not log `stored`. A miss then stored its result unless it names a reason, other
 * than a fault of a seed or the remote, or a fault that merely caused the miss. */
static bool guess_stored(const struct event *event)
{
    if (event->cache != CACHE_MISS || !event->reason)
        return event->cache == CACHE_MISS;
#define REASON_AS_CASE(id, name, cause) case REASON_##id:
    switch (reason_from_name(event->reason)) {
        SHARING_REASONS(REASON_AS_CASE)
    case REASON_CORRUPT_ENTRY:
    case REASON_HOLDER_SILENT:
        return true;
    default:
        return false;
    }
}

static uint64_t compiling_ns_of(const struct event *event)
{
    bool by_driver = event->driver_jit == DRIVER_JIT_COMPILED;
    if (!by_driver && event->cache == CACHE_HIT)
        return 0;
    if (!by_driver && (event->compile_ns || event->kind == LOG_LOAD))
        return event->compile_ns;
    return minus(event->elapsed_ns,
                 json_u64(event->record, LOG_FIELD(setup_ns)) + event->remote_ns);
}

void event_read(struct event *event, const cJSON *record, const struct lookup *lookups,
                size_t lookup_count)
{
    const cJSON *miss = json_item(record, LOG_FIELD(miss));
    const cJSON *stored = json_item(record, LOG_FIELD(stored));
    *event = (struct event){
        .record = record,
        .stack = json_item(record, LOG_FIELD(stack)),
        .kind = event_kind_of(record),
        .cache =
            json_choice(record, LOG_FIELD(cache), cache_use_names, CACHE_USE_COUNT, CACHE_NONE),
        .unfinished = json_is_true(record, LOG_FIELD(pending)),
        .result = result_in(record),
        .owner = name_in(record, LOG_FIELD(owner)),
        .reason = name_in(record, LOG_FIELD(reason)),
        .miss_cause = name_in(miss, LOG_FIELD(cause)),
        .miss_detail = name_in(miss, LOG_FIELD(detail)),
        .name = name_in(record, LOG_FIELD(name)),
        .compiler = name_in(record, LOG_FIELD(compiler)),
        .start_us = json_u64(record, LOG_FIELD(start_us)),
        .call_ns = json_u64(record, LOG_FIELD(elapsed_ns)),
        .compile_ns = json_u64(record, LOG_FIELD(compile_ns)),
        .waited_ns = json_u64(record, LOG_FIELD(waited_ns)),
        .remote_ns = json_u64(record, LOG_FIELD(remote_ns)),
        .lookups = lookups,
        .lookup_count = lookup_count,
    };
    event->elapsed_ns = event->call_ns;
    event->stored = stored ? cJSON_IsTrue(stored) : guess_stored(event);
    if (event->kind == LOG_LOAD)
        read_load(event);
    event->is_program =
        strcmp(name_or(json_string(record, LOG_FIELD(api)), ""), LOG_API_OF_PROGRAMS) == 0;
    event->is_step = event->is_program && json_item(record, LOG_FIELD(within));
    *(event->is_step ? &event->step_ns : &event->compiling_ns) = compiling_ns_of(event);
    if (event->cache == CACHE_HIT)
        event->saved_ns = minus(event->compile_ns, event->elapsed_ns);
}

uint64_t event_compile_start_us(const struct event *event)
{
    return event->start_us ? event->start_us + (event->remote_ns + event->waited_ns) / 1000 : 0;
}

const char *event_outcome(enum log_kind kind, enum verdict verdict)
{
    return verdict != VERDICT_UNKNOWN ? verdict_name(verdict) : log_kind_names[kind];
}

const char *event_holdings(const struct event *load)
{
    struct buffer text = {0};
    JSON_FOR_EACH (entry, load->record, LOG_FIELD(entries)) {
        const char *kind = name_or(json_string(entry, LOG_FIELD(kind)), "sass");
        const char *isa = json_string(entry, LOG_FIELD(isa));
        buffer_add_string(&text, text.size ? ", " : "");
        buffer_add_string(&text, name_or(json_string(entry, LOG_FIELD(arch)), "?"));
        if (strcmp(kind, "sass") == 0)
            continue;
        bool is_ptx = strcmp(kind, "ptx") == 0;
        buffer_add_string(&text, " (");
        buffer_add_string(&text, is_ptx ? "PTX" : kind);
        if (is_ptx && isa) {
            buffer_add_string(&text, " ");
            buffer_add_string(&text, isa);
        }
        buffer_add_string(&text, ")");
    }
    return name_from_buffer(&text);
}

const char *event_file_name(const char *path)
{
    return path ? basename(path) : "(unknown owner)";
}

const char *event_reason_cause(const char *reason)
{
    return reason ? reason_cause(reason_from_name(reason)) : NULL;
}
