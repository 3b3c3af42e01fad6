#include "tools/snapshot/result.h"

#include "common/base/array.h"
#include "tools/base/names.h"
#include "tools/cli/terminal.h"
#include "tools/snapshot/paths.h"

#include <limits.h>
#include <stdarg.h>

struct snapshot_result result_begin(struct snapshot_id id, bool is_save)
{
    return (struct snapshot_result){is_save, id, clock_unix_us(), .start_ns = clock_monotonic_ns()};
}

void result_end(struct snapshot_result *result)
{
    result->elapsed_ns = clock_monotonic_ns() - result->start_ns;
}

void result_add_arch_time(struct snapshot_result *result, uint64_t arch_ns)
{
    result->arch_ns = arch_ns;
    result->elapsed_ns += arch_ns;
    result->start_us -= arch_ns / 1000;
}

void result_reach(struct snapshot_result *result, enum tier tier)
{
    result->has_tier = true;
    if (tier > result->tier)
        result->tier = tier;
}

void result_count(struct snapshot_result *result, const struct snapshot_file *file)
{
    size_t i = 0;
    while (i < result->cache_count && result->caches[i].cache != file->cache)
        i++;
    if (i == result->cache_count)
        ARRAY_PUSH(result->caches, result->cache_count)->cache = file->cache;
    result->caches[i].files++;
    result->caches[i].size_bytes += file->size_bytes;
}

void result_fail(struct snapshot_result *result, enum reason reason)
{
    if (!result->reason)
        result->reason = reason;
}

void result_fail_with(struct snapshot_result *result, enum reason reason, const char *detail, ...)
{
    if (result->reason || !reason)
        return;
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, detail);
    vsnprintf(text, sizeof(text), detail, arguments);
    va_end(arguments);
    result->reason = reason;
    result->detail = name_of(text);
}

void result_fail_at(struct snapshot_result *result, enum reason reason, int error, const char *root,
                    const char *path)
{
    result_fail_with(result, reason, "%s: %s", paths_join(root, path), strerror(error));
}

void result_fail_for_size(struct snapshot_result *result, size_t file_count, const char *place)
{
    struct format_text limit = file_count > SNAPSHOT_MAX_FILES
                                   ? format_count(SNAPSHOT_MAX_FILES, "file", "files")
                                   : format_size(SNAPSHOT_MAX_BYTES);
    result_fail_with(result, REASON_SNAPSHOT_TOO_LARGE, "more than %s with %s", limit.text, place);
}

void result_describe(const struct snapshot_result *result, struct record *record)
{
    struct cache_count total = {0};
    record_init(record, log_kind_names[LOG_SNAPSHOT]);
    record_string(record, LOG_FIELD(action), result->is_save ? "save" : "restore");
    record_string(record, LOG_FIELD(name), result->id.name);
    record_string(record, LOG_FIELD(arch), result->id.arch);
    if (result->exists)
        record_string(record, LOG_FIELD(key), digest_to_text(format_index_key(result->id)).text);
    record_number(record, LOG_FIELD(start_us), result->start_us);
    record_number(record, LOG_FIELD(elapsed_ns), result->elapsed_ns);
    record_number(record, LOG_FIELD(arch_ns), result->arch_ns);
    record_number(record, LOG_FIELD(waited_ns), result->waited_ns);
    record_string(record, LOG_FIELD(tier), result->has_tier ? tier_name(result->tier) : NULL);
    record_begin_array(record, LOG_FIELD(caches));
    for (const struct cache_count *cache = result->caches;
         cache < result->caches + result->cache_count; cache++) {
        record_begin_object(record, NULL);
        record_string(record, LOG_FIELD(name), cache->cache);
        record_number(record, LOG_FIELD(files), cache->files);
        record_number(record, LOG_FIELD(bytes), cache->size_bytes);
        record_end_object(record);
        total.files += cache->files;
        total.size_bytes += cache->size_bytes;
    }
    record_end_array(record);
    record_number(record, LOG_FIELD(files), total.files);
    record_number(record, LOG_FIELD(bytes), total.size_bytes);
    record_number(record, LOG_FIELD(present_files), result->present_files);
    record_number(record, LOG_FIELD(busy_files), result->busy_files);
    record_number(record, LOG_FIELD(stored_bytes), result->stored_bytes);
    record_string(record, LOG_FIELD(reason), reason_name(result->reason));
    record_string(record, LOG_FIELD(detail), result->detail);
}

void result_log(const struct snapshot_result *result, struct log_writer *log)
{
    struct record record;
    result_describe(result, &record);
    log_writer_mark_as_tool(log);
    log_writer_append(log, &record);
}
