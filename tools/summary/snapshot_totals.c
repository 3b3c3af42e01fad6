#include "tools/summary/snapshot_totals.h"

#include "common/base/array.h"
#include "tools/base/names.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/logs/event.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

static const char *name_in(const cJSON *object, const char *field)
{
    return name_of(json_string(object, field));
}

static struct snapshot_total *total_for(struct snapshot_totals *totals, const cJSON *record)
{
    struct snapshot_total key = {.action = name_in(record, LOG_FIELD(action)),
                                 .name = name_in(record, LOG_FIELD(name)),
                                 .arch = name_in(record, LOG_FIELD(arch))};
    for (size_t i = 0; i < totals->count; i++) {
        struct snapshot_total *total = &totals->items[i];
        if (total->action == key.action && total->name == key.name && total->arch == key.arch)
            return total;
    }
    struct snapshot_total *total = ARRAY_PUSH(totals->items, totals->count);
    *total = key;
    return total;
}

static void add_cache(struct snapshot_total *total, const cJSON *cache)
{
    const char *name = name_in(cache, LOG_FIELD(name));
    size_t i = 0;
    while (i < total->cache_count && total->caches[i].name != name)
        i++;
    if (i == total->cache_count)
        ARRAY_PUSH(total->caches, total->cache_count)->name = name;
    total->caches[i].files += json_u64(cache, LOG_FIELD(files));
    total->caches[i].size_bytes += json_u64(cache, LOG_FIELD(bytes));
}

void snapshot_totals_add(struct snapshot_totals *totals, const cJSON *record)
{
    struct snapshot_total *total = total_for(totals, record);
    total->count++;
    total->tier = name_or(name_in(record, LOG_FIELD(tier)), total->tier);
    if (json_string(record, LOG_FIELD(reason))) {
        total->failures++;
        total->reason = name_in(record, LOG_FIELD(reason));
        total->detail = name_in(record, LOG_FIELD(detail));
    }
    total->files += json_u64(record, LOG_FIELD(files));
    total->size_bytes += json_u64(record, LOG_FIELD(bytes));
    total->present_files += json_u64(record, LOG_FIELD(present_files));
    total->busy_files = json_u64(record, LOG_FIELD(busy_files));
    total->stored_bytes += json_u64(record, LOG_FIELD(stored_bytes));
    total->elapsed_ns += json_u64(record, LOG_FIELD(elapsed_ns));
    total->longest_ns = MAX(total->longest_ns, json_u64(record, LOG_FIELD(elapsed_ns)));
    total->arch_ns += json_u64(record, LOG_FIELD(arch_ns));
    total->waited_ns += json_u64(record, LOG_FIELD(waited_ns));
    JSON_FOR_EACH (cache, record, LOG_FIELD(caches))
        add_cache(total, cache);
}

void snapshot_totals_release(struct snapshot_totals *totals)
{
    for (size_t i = 0; i < totals->count; i++)
        free(totals->items[i].caches);
    free(totals->items);
}

static bool is_save(const struct snapshot_total *total)
{
    return total->action == name_of("save");
}

static bool has_cache(const struct snapshot_total *total, const char *cache)
{
    for (size_t i = 0; i < total->cache_count; i++)
        if (total->caches[i].name == name_of(cache))
            return true;
    return false;
}

bool snapshot_totals_restored(const struct snapshot_totals *totals, const char *cache)
{
    for (size_t i = 0; i < totals->count; i++) {
        const struct snapshot_total *total = &totals->items[i];
        if (!is_save(total) && (total->present_files || has_cache(total, cache)))
            return true;
    }
    return false;
}

bool snapshot_totals_up_to_date(const struct snapshot_totals *totals)
{
    for (size_t i = 0; i < totals->count; i++)
        if (is_save(&totals->items[i]))
            return !totals->items[i].failures;
    return false;
}

const char *snapshot_totals_saved(const struct snapshot_totals *totals, const char *cache)
{
    for (size_t i = 0; i < totals->count; i++)
        if (is_save(&totals->items[i]) && has_cache(&totals->items[i], cache))
            return totals->items[i].name;
    return NULL;
}

const char *snapshot_total_label(const struct snapshot_total *total)
{
    return is_save(total) ? "Saved" : "Restored";
}

static void describe_time(const struct snapshot_total *total, struct buffer *out)
{
    if (total->count == 1)
        buffer_printf(out, " in %s", format_duration(total->elapsed_ns).text);
    else
        buffer_printf(out, " in %" PRIu64 " %s of up to %s", total->count,
                      is_save(total) ? "saves" : "restores",
                      format_duration(total->longest_ns).text);
}

void snapshot_total_describe(const struct snapshot_total *total, struct buffer *out)
{
    buffer_add_string(out, name_or(total->name, "(unknown)"));
    if (total->arch)
        buffer_printf(out, " for %s", total->arch);
    if (total->files)
        buffer_printf(out, ": %s, %s", format_count(total->files, "file", "files").text,
                      format_size(total->size_bytes).text);
    else
        buffer_add_string(out, is_save(total) && !total->reason ? ": nothing new" : ": nothing");
    if (total->tier && (total->files || is_save(total)))
        buffer_printf(out, " %s the %s", is_save(total) ? "to" : "from",
                      total->tier == name_of("local") ? "store" : total->tier);
    if (total->elapsed_ns)
        describe_time(total, out);
    for (size_t i = 0; i < total->cache_count; i++)
        buffer_printf(out, "%s%s%s", i ? ", " : " (", name_or(total->caches[i].name, "?"),
                      i + 1 == total->cache_count ? ")" : "");
    if (total->busy_files)
        buffer_printf(out, "; left out %s still being written",
                      format_count(total->busy_files, "file", "files").text);
    if (total->present_files && total->count == 1)
        buffer_printf(out, "; %s there already",
                      format_count(total->present_files, "file was", "files were").text);
}

void snapshot_total_describe_failure(const struct snapshot_total *total, struct buffer *out)
{
    if (!total->reason)
        return;
    if (total->count > 1)
        buffer_printf(out, "in %" PRIu64 " of them, ", total->failures);
    buffer_printf(out, "%s (%s)", name_or(event_reason_cause(total->reason), "it failed"),
                  total->reason);
    if (total->detail)
        buffer_printf(out, ": %s", total->detail);
}

static void add_total_json(struct record *record, const struct snapshot_total *total)
{
    json_output_nullable(record, "action", total->action);
    json_output_nullable(record, "name", total->name);
    json_output_nullable(record, "arch", total->arch);
    record_number(record, "count", total->count);
    record_number(record, "failures", total->failures);
    json_output_nullable(record, "tier", total->tier);
    json_output_nullable(record, "reason", total->reason);
    json_output_nullable(record, "cause", event_reason_cause(total->reason));
    json_output_nullable(record, "detail", total->detail);
    record_number(record, "files", total->files);
    record_number(record, "bytes", total->size_bytes);
    record_number(record, "present_files", total->present_files);
    record_number(record, "busy_files", total->busy_files);
    record_number(record, "stored_bytes", total->stored_bytes);
    record_number(record, "elapsed_ns", total->elapsed_ns);
    record_number(record, "arch_ns", total->arch_ns);
    record_number(record, "waited_ns", total->waited_ns);
    record_begin_array(record, "caches");
    for (size_t i = 0; i < total->cache_count; i++) {
        record_begin_object(record, NULL);
        json_output_nullable(record, "name", total->caches[i].name);
        record_number(record, "files", total->caches[i].files);
        record_number(record, "bytes", total->caches[i].size_bytes);
        record_end_object(record);
    }
    record_end_array(record);
}

void snapshot_totals_add_json(struct record *record, const struct snapshot_totals *totals)
{
    record_begin_array(record, "snapshots");
    for (size_t i = 0; i < totals->count; i++) {
        record_begin_object(record, NULL);
        add_total_json(record, &totals->items[i]);
        record_end_object(record);
    }
    record_end_array(record);
}
