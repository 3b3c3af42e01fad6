#include "tools/report/event.h"

#include "common/base/array.h"

const char *const event_kind_names[EVENT_KIND_COUNT] = {"register", "load", "compile", "link"};
const char *const cache_use_names[CACHE_USE_COUNT] = {"none", "hit", "miss", "bypass"};
const char *const driver_jit_names[DRIVER_JIT_COUNT] = {NULL, "compiled", "cached", "unknown"};

// clang-format off
#define FIELDS(X) \
    X(start_us) X(elapsed_ns) X(setup_ns) X(compile_ns) X(result) X(owner) X(reason) \
    X(bypass_reason) X(name) X(compiler) X(device) X(entries) X(cache) X(driver_jit) \
    X(predicted) X(verdict) X(deferred) X(pending) X(kernel) X(more_kernels) X(miss) X(address) \
    X(file) X(stack) X(tid) X(format) X(reuse) X(waited_ns) X(follows_compile)
// clang-format on

#define FIELD_AS_MEMBER(field) const cJSON *field;
struct fields {
    FIELDS(FIELD_AS_MEMBER)
};

/* One walk over the record; a search for each field would take as long as the parse.
 * Unrolled, the comparisons are with constants. */
static struct fields fields_of(const cJSON *record)
{
#define FIELD_AS_ROW(field) {#field, sizeof(#field), offsetof(struct fields, field)},
    static const struct {
        const char *name;
        size_t size;
        size_t offset;
    } rows[] = {FIELDS(FIELD_AS_ROW)};

    struct fields fields = {0};
    for (const cJSON *item = record->child; item; item = item->next) {
        size_t size = strlen(item->string) + 1;
#pragma GCC unroll 32
        for (size_t i = 0; i < ARRAY_COUNT(rows); i++) {
            if (rows[i].size == size && memcmp(rows[i].name, item->string, size) == 0) {
                memcpy((char *)&fields + rows[i].offset, &item, sizeof(item));
                break;
            }
        }
    }
    return fields;
}

static const char *string_of(const cJSON *item)
{
    return item ? item->valuestring : NULL;
}

static unsigned index_of(const char *name, const char *const *names, unsigned count,
                         unsigned otherwise)
{
    for (unsigned i = 0; name && i < count; i++)
        if (names[i] && strcmp(names[i], name) == 0)
            return i;
    return otherwise;
}

enum event_kind event_kind_from_name(const char *name)
{
    return index_of(name, event_kind_names, EVENT_KIND_COUNT, EVENT_KIND_COUNT);
}

static enum cache_use cache_use_of(const cJSON *item)
{
    return index_of(string_of(item), cache_use_names, CACHE_USE_COUNT, CACHE_USE_NONE);
}

static enum driver_jit driver_jit_of(const cJSON *item)
{
    return index_of(string_of(item), driver_jit_names, DRIVER_JIT_COUNT, DRIVER_JIT_NONE);
}

static bool is_bare_format(const char *format)
{
    return format && (strcmp(format, "cubin") == 0 || strcmp(format, "ptx") == 0);
}

static void describe_entry(struct buffer *text, const cJSON *entry)
{
    const char *kind = json_string_in(entry, "kind");
    const char *arch = json_string_in(entry, "arch");
    buffer_add_string(text, arch ? arch : "?");
    if (!kind || strcmp(kind, "sass") == 0)
        return;
    if (strcmp(kind, "ptx") != 0) {
        buffer_printf(text, " (%s)", kind);
        return;
    }
    const char *isa = json_string_in(entry, "isa");
    buffer_add_string(text, isa ? " (PTX " : " (PTX");
    buffer_add_string(text, isa);
    buffer_add_string(text, ")");
}

static name_id describe_entries(const cJSON *entries, struct reading *reading)
{
    for (const cJSON *entry = entries ? entries->child : NULL; entry; entry = entry->next) {
        if (entry != entries->child)
            buffer_add_string(&reading->scratch, ", ");
        describe_entry(&reading->scratch, entry);
    }
    return reading_name_scratch(reading);
}

void event_read(struct event *event, enum event_kind kind, const cJSON *record, uint64_t offset,
                struct reading *reading)
{
    struct fields fields = fields_of(record);
    const char *predicted = string_of(fields.predicted ? fields.predicted : fields.verdict);
    *event = (struct event){
        .offset = offset,
        .start_us = json_u64(fields.start_us),
        .call_ns = json_u64(fields.elapsed_ns),
        .setup_ns = json_u64(fields.setup_ns),
        .compile_ns = json_u64(fields.compile_ns),
        .waited_ns = json_u64(fields.waited_ns),
        .lookups = event->lookups,
        .result = fields.result ? fields.result->valueint : 0,
        .tid = (uint32_t)json_u64(fields.tid),
        .owner = reading_name(reading, string_of(fields.owner)),
        .reason = reading_name(reading, string_of(fields.reason)),
        .bypass_reason = reading_name(reading, string_of(fields.bypass_reason)),
        .name = reading_name(reading, string_of(fields.name)),
        .compiler = reading_name(reading, string_of(fields.compiler)),
        .miss_cause = reading_name(reading, json_string_in(fields.miss, "cause")),
        .miss_detail = reading_name(reading, json_string_in(fields.miss, "detail")),
        .device = reading_name(reading, string_of(fields.device)),
        .file = reading_name(reading, string_of(fields.file)),
        .holds = describe_entries(fields.entries, reading),
        .kind = kind,
        .cache = cache_use_of(fields.cache),
        .driver_jit = driver_jit_of(fields.driver_jit),
        .predicted = verdict_from_name(predicted),
        .deferred = cJSON_IsTrue(fields.deferred),
        .from_heap = kind == EVENT_LOAD && !fields.address && !fields.file,
        .is_bare = is_bare_format(string_of(fields.format)),
        .has_reuse = fields.reuse != NULL,
        .is_rescued = fields.reuse && view_equal(view_of_string(string_of(fields.reuse)),
                                                 view_of_string("rescued")),
        .has_stack = fields.stack != NULL,
        .unfinished = cJSON_IsTrue(fields.pending),
    };
}

name_id event_add_lookup(struct event *load, const cJSON *record, uint64_t offset,
                         struct reading *reading)
{
    struct fields fields = fields_of(record);
    name_id kernel = reading_name(reading, string_of(fields.kernel));
    int result = fields.result ? fields.result->valueint : 0;

    struct lookups *lookups = &load->lookups;
    lookups->any = true;
    lookups->elapsed_ns += json_u64(fields.elapsed_ns);
    lookups->succeeded |= result == 0;
    lookups->compiled |= driver_jit_of(fields.driver_jit) == DRIVER_JIT_COMPILED;
    lookups->follow_compile |= cJSON_IsTrue(fields.follows_compile) != 0;
    lookups->more_kernels |= cJSON_IsTrue(fields.more_kernels) != 0;
    if (!lookups->result && verdict_is_image_error(result)) {
        lookups->result = result;
        lookups->failed_kernel = kernel;
        lookups->failure_offset = offset;
    }
    return kernel;
}

static void settle_driver_jit(struct event *load)
{
    /* That the compiler did not run points to the driver's cache only if the code was used, and
     * no call that we do not hook can have compiled it first. */
    bool is_unproven =
        load->result || (load->deferred && !load->lookups.any) || load->lookups.follow_compile;
    bool left_to_driver = load->cache == CACHE_USE_BYPASS && load->predicted == VERDICT_PTX_JIT;
    if (load->lookups.compiled)
        load->driver_jit = DRIVER_JIT_COMPILED;
    else if ((load->driver_jit == DRIVER_JIT_CACHED && is_unproven) ||
             (load->driver_jit == DRIVER_JIT_NONE && left_to_driver && !load->result))
        load->driver_jit = DRIVER_JIT_UNKNOWN;
}

static void settle_reason(struct event *load, enum reason failure, struct reading *reading)
{
    /* The call's own account of its failure is more exact than one drawn from the code. */
    bool is_bypass = load->cache == CACHE_USE_BYPASS;
    if (failure == REASON_NONE || (load->reason && !is_bypass && !load->lookups.result))
        return;
    if (failure == REASON_DRIVER_ERROR && is_bypass && load->predicted == VERDICT_UNKNOWN)
        return;
    name_id reason = reading_name(reading, reason_name(failure));
    if (is_bypass && !load->bypass_reason && load->reason != reason)
        load->bypass_reason = load->reason;
    load->reason = reason;
}

void event_settle(struct event *event, struct reading *reading)
{
    if (event->kind != EVENT_LOAD)
        return;
    if (!event->result)
        event->result = event->lookups.result;
    settle_driver_jit(event);

    struct driver_answer answer = {
        .result = event->result,
        .is_final = (!event->deferred && !event->unfinished) || event->lookups.succeeded,
        .compiled = event->driver_jit == DRIVER_JIT_COMPILED,
    };
    struct settled_verdict settled = verdict_settle(event->predicted, answer);
    event->verdict = settled.verdict;
    event->observed = settled.observed;
    event->contradicted = settled.contradicted;
    settle_reason(event, settled.failure, reading);
}

static uint64_t minus(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

uint64_t event_elapsed_ns(const struct event *event)
{
    return event->call_ns + event->lookups.elapsed_ns;
}

const char *event_outcome(const struct event *event)
{
    bool has_verdict = event->kind == EVENT_LOAD && event->verdict != VERDICT_UNKNOWN;
    return has_verdict ? verdict_name(event->verdict) : event_kind_names[event->kind];
}

uint64_t event_compiling_ns(const struct event *event)
{
    uint64_t work_ns = minus(event_elapsed_ns(event), event->setup_ns);
    if (event->driver_jit == DRIVER_JIT_COMPILED)
        return work_ns;
    if (event->cache == CACHE_USE_HIT)
        return 0;
    if (event->compile_ns)
        return event->compile_ns;
    return event->kind == EVENT_LOAD ? 0 : work_ns;
}

uint64_t event_saved_ns(const struct event *event)
{
    return event->cache == CACHE_USE_HIT ? minus(event->compile_ns, event_elapsed_ns(event)) : 0;
}
