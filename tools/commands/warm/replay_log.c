#include "tools/commands/warm/replay_log.h"

#include "common/deps/manifest.h"
#include "tools/logs/used_keys.h"

#include <stdlib.h>

struct logged {
    enum cache_use cache;
    enum reason reason;
};

/* Gives how the compile ended, and adds the keys that it used. */
static struct logged read_compile(const char *folder, struct used_keys *used)
{
    struct logged logged = {0};
    struct log_problems problems = {0};
    struct log_set set =
        log_set_find((struct log_selection){.paths = (const char *[]){folder, NULL}}, &problems);
    for (size_t i = 0; i < set.count; i++) {
        struct process_log log;
        bool is_open = process_log_open(&log, &set.files[i], &problems);
        for (struct event event; is_open && process_log_next(&log, &event);) {
            if (event.kind == LOG_COMPILE)
                logged = (struct logged){event.cache, event.reason ? reason_from_name(event.reason)
                                                                   : REASON_NONE};
            used_keys_add(used, &event);
        }
        process_log_close(&log);
    }
    free(set.files);
    return logged;
}

/* False unless the tiers hold the result and its manifest. */
static bool find_all(struct tiers *tiers, const struct key_list *keys, struct digest *result,
                     bool *are_local)
{
    *are_local = true;
    for (size_t i = 0; i < keys->count; i++) {
        struct entry entry;
        struct tiers_walk walk = {0};
        if (!tiers_next(tiers, keys->items[i], &walk, &entry))
            return false;
        if (!store_kind_is_aux(entry.kind))
            *result = keys->items[i];
        *are_local &= walk.tier == TIER_LOCAL;
        entry_release(&entry);
    }
    return keys->count > 0;
}

static enum reason share_all(struct tiers *tiers, const struct key_list *keys)
{
    enum reason reason = REASON_NONE;
    for (size_t i = 0; i < keys->count && !reason && tiers_remote(tiers); i++) {
        struct entry entry;
        reason = store_peek(tiers_store(tiers), keys->items[i], &entry);
        if (!reason && strcmp(entry.kind, MANIFEST_KIND) == 0)
            reason = manifest_export(NULL, keys->items[i], &entry);
        if (!reason)
            reason = tiers_share(tiers, keys->items[i], &entry);
        entry_release(&entry);
    }
    return reason;
}

void replay_log_judge(struct tiers *tiers, const char *folder, struct task_outcome *outcome)
{
    struct used_keys used = {0};
    struct logged logged = read_compile(folder, &used);
    bool are_local = false;

    if (find_all(tiers, &used.entries, &outcome->key, &are_local))
        task_succeed(outcome, logged.cache == CACHE_HIT ? TASK_CACHED : TASK_COMPILED,
                     are_local ? share_all(tiers, &used.entries) : REASON_NONE);
    else if (logged.reason)
        task_fail(outcome, "it was compiled, but not stored: %s (%s)", reason_cause(logged.reason),
                  reason_name(logged.reason));
    else if (used.entries.count)
        task_fail_as_evicted(outcome);
    else
        task_fail(outcome, "it was compiled, but the preload saw nothing");
    used_keys_release(&used);
}
