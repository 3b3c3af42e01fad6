#include "tools/logs/used_keys.h"

#include "tools/base/sort.h"
#include "tools/cli/errors.h"

static void add_key(struct key_list *keys, const char *text)
{
    struct digest key;
    if (digest_from_text(view_of_string(text), &key))
        *ARRAY_PUSH(keys->items, keys->count) = key;
}

void used_keys_add(struct used_keys *keys, const struct event *event)
{
    const char *key = json_string(event->record, LOG_FIELD(key));
    if (!key || event->unfinished || event->result ||
        (event->cache != CACHE_HIT && event->cache != CACHE_MISS))
        return;
    add_key(&keys->entries, key);
    add_key(&keys->inputs, json_string(event->record, LOG_FIELD(input)));
    JSON_FOR_EACH (needed, event->record, LOG_FIELD(needs))
        add_key(&keys->entries, needed->valuestring);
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

int used_keys_read(struct used_keys *keys, const char *path, const char *run, bool last_run)
{
    struct log_problems problems = {0};
    struct log_selection selection = {(const char *[]){path, NULL}, .run = run,
                                      .latest_run_only = last_run};
    struct log_set set = log_set_find(selection, &problems);
    for (size_t i = 0; i < set.count; i++) {
        struct process_log log;
        if (process_log_open(&log, &set.files[i], &problems))
            for (struct event event; process_log_next(&log, &event);)
                used_keys_add(keys, &event);
        const cJSON *record;
        cJSON_ArrayForEach(record, log.records[LOG_SNAPSHOT])
            add_key(&keys->snapshots, json_string(record, LOG_FIELD(key)));
        if (log.truncated)
            problems_add_unreadable(&problems, log.path,
                                    "the log reached its size limit; set JITLENS_LOG_DIR");
        process_log_close(&log);
    }
    free(set.files);
    drop_repeats(&keys->entries);
    drop_repeats(&keys->inputs);
    drop_repeats(&keys->snapshots);
    if (problems.has_unreadable)
        return EXIT_BAD_INPUT;
    if (set.count)
        return EXIT_FINE;
    return run ? error_print("%s has no log of the run '%s'", path, run)
               : error_print("%s has no log", path);
}

void used_keys_release(struct used_keys *keys)
{
    free(keys->entries.items);
    free(keys->inputs.items);
    free(keys->snapshots.items);
}
