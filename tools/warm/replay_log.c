#include "tools/warm/replay_log.h"

#include "common/deps/manifest.h"
#include "tools/cache/used_keys.h"
#include "tools/report/log_set.h"

struct logged {
    enum cache_use cache;
    enum reason reason;
};

static struct logged read_compile(const char *folder)
{
    struct logged logged = {0};
    struct reading reading = {0};
    struct log_set set = {0};
    log_set_add(&set, folder, &reading);
    for (size_t i = 0; i < set.count; i++) {
        struct process_log log;
        size_t count = process_log_read(&log, set.files[i].path, &reading) ? log.event_count : 0;
        for (const struct event *event = log.events; count--; event++) {
            name_id reason = event->bypass_reason ? event->bypass_reason : event->reason;
            if (event->kind == EVENT_COMPILE)
                logged = (struct logged){event->cache,
                                         reason ? reason_from_name(reading_text(&reading, reason))
                                                : REASON_NONE};
        }
        process_log_release(&log);
    }
    log_set_release(&set);
    reading_release(&reading);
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
    struct logged logged = read_compile(folder);
    struct used_keys used = {0};
    bool are_local = false;
    if (logged.cache == CACHE_USE_HIT || logged.cache == CACHE_USE_MISS)
        used_keys_read(&used, folder, NULL, false);
    if (find_all(tiers, &used.entries, &outcome->key, &are_local))
        task_succeed(outcome, logged.cache == CACHE_USE_HIT ? TASK_CACHED : TASK_COMPILED,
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
