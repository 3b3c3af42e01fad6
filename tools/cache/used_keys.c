#include "tools/cache/used_keys.h"

#include "common/base/array.h"
#include "tools/commands.h"
#include "tools/report/log_set.h"

#include <stdlib.h>

static void add_key(struct key_list *keys, const cJSON *item, struct reading *reading)
{
    struct digest key;
    if (!digest_from_text(view_of_string(cJSON_GetStringValue(item)), &key))
        return;
    struct digest *added = ARRAY_PUSH(keys->items, keys->count);
    if (added)
        *added = key;
    else
        reading->out_of_memory = true;
}

static void add_log(struct used_keys *keys, struct process_log *log, struct reading *reading)
{
    if (log->truncated)
        reading_reject(reading, log->path, "the log reached its size limit; set JITLENS_LOG_DIR");
    for (size_t i = 0; i < log->event_count; i++) {
        const struct event *event = &log->events[i];
        if (event->unfinished || (event->cache != CACHE_USE_HIT && event->cache != CACHE_USE_MISS))
            continue;
        const cJSON *record = process_log_record(log, event, reading);
        const cJSON *key = json_item_in(record, "key");
        if (!key || event->result)
            continue;
        add_key(&keys->entries, key, reading);
        add_key(&keys->inputs, json_item_in(record, "input"), reading);
        for (const cJSON *needed = json_first_in(record, "needs"); needed; needed = needed->next)
            add_key(&keys->entries, needed, reading);
    }
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct digest));
}

static void drop_repeats(struct key_list *keys)
{
    if (keys->count == 0)
        return;
    qsort(keys->items, keys->count, sizeof(*keys->items), compare_keys);
    size_t kept = 1;
    for (size_t i = 1; i < keys->count; i++)
        if (!digest_equal(keys->items[i], keys->items[kept - 1]))
            keys->items[kept++] = keys->items[i];
    keys->count = kept;
}

static void add_logs(struct used_keys *keys, const struct log_set *set, struct reading *reading)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct log_file *file = &set->files[i];
        struct process_log log;
        if (file->heading.format > PROCESS_LOG_FORMAT) {
            reading_reject(reading, file->path, "its format needs a newer jitlens");
            continue;
        }
        if (process_log_read(&log, file->path, reading))
            add_log(keys, &log, reading);
        process_log_release(&log);
    }
    drop_repeats(&keys->entries);
    drop_repeats(&keys->inputs);
}

int used_keys_read(struct used_keys *keys, const char *path, const char *run, bool last_run)
{
    struct reading reading = {0};
    struct log_set set = {0};
    log_set_add(&set, path, &reading);
    log_set_sort(&set);
    if (run)
        log_set_keep_run(&set, reading_name(&reading, run));
    else if (last_run)
        log_set_keep_latest_run(&set);
    add_logs(keys, &set, &reading);

    int exit_code = reading.input_unreadable ? EXIT_BAD_INPUT : EXIT_FINE;
    if (reading_ran_out_of_memory(&reading))
        exit_code = command_error("out of memory");
    else if (exit_code == EXIT_FINE && set.count == 0)
        exit_code = run ? command_error("%s has no log of the run '%s'", path, run)
                        : command_error("%s has no log", path);
    log_set_release(&set);
    reading_release(&reading);
    return exit_code;
}

void used_keys_release(struct used_keys *keys)
{
    free(keys->entries.items);
    free(keys->inputs.items);
}
