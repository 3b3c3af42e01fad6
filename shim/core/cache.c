#include "shim/core/cache.h"

#include "shim/core/engine.h"

#include <stdio.h>

static const char AUX_PART[] = "data";

bool cache_is_on(struct event *event)
{
    if (engine.config.mode == MODE_OBSERVE)
        event_bypass(event, REASON_OBSERVE_MODE);
    return engine.config.mode != MODE_OBSERVE;
}

void cache_note_hit(struct event *event, struct digest key, const struct entry *entry,
                    enum tier tier)
{
    event->has_key = true;
    event->key = key;
    event->cache = CACHE_HIT;
    event->tier = tier;
    event->reason = REASON_NONE;
    event->compile_ns = entry->compile_ns;
}

bool cache_find(struct event *event, struct digest key, struct entry *entry)
{
    event->has_key = true;
    event->key = key;
    enum reason reason = tiers_get(engine.tiers, key, entry, &event->tier);
    if (reason) {
        if (reason != REASON_NOT_CACHED)
            event->reason = reason;
        if (reason == REASON_CORRUPT_ENTRY)
            miss_set(event, MISS_OTHER, reason_cause(reason));
        return false;
    }
    cache_note_hit(event, key, entry, event->tier);
    return true;
}

bool cache_wants_result(struct event *event)
{
    enum reason reason = engine.config.mode == MODE_READONLY ? REASON_READONLY_MODE
                                                             : store_check_writable(engine.store);
    if (reason) {
        /* The bypass takes the place of what the look-up met, such as a missing seed. */
        if (event->reason && !event->miss.cause)
            miss_set(event, MISS_OTHER, reason_cause(event->reason));
        event_bypass(event, reason);
        return false;
    }
    event->cache = CACHE_MISS;
    event->compile_ns = 0;
    return true;
}

void cache_claim(struct event *event, struct claim *claim)
{
    claim->tiers = engine.tiers;
    claim_take(claim);
    event->waited_ns += claim->waited_ns;
    if (claim->holder_was_silent)
        event->reason = REASON_HOLDER_SILENT;
}

void cache_keep(struct event *event, struct digest key, const struct entry *entry)
{
    event->has_key = true;
    event->key = key;
    event->compile_ns = entry->compile_ns;
    enum reason sharing;
    enum reason reason = tiers_put(engine.tiers, key, entry, &sharing);
    event->is_stored = !reason;
    if (reason || sharing)
        event->reason = reason ? reason : sharing;
}

struct view cache_aux_get(struct digest key, struct entry *holder)
{
    *holder = (struct entry){0};
    if (engine.config.mode == MODE_OBSERVE || store_get(engine.store, key, holder))
        return (struct view){0};
    return entry_part(holder, AUX_PART);
}

enum reason cache_aux_put(struct digest key, const char *kind, struct view bytes)
{
    if (engine.config.mode == MODE_OBSERVE)
        return REASON_OBSERVE_MODE;
    char marked_kind[32];
    snprintf(marked_kind, sizeof(marked_kind), STORE_AUX_PREFIX "%s", kind);
    struct entry entry = {.kind = marked_kind, .compiler = "", .label = ""};
    entry_add_part(&entry, AUX_PART, bytes);
    return store_put(engine.store, key, &entry);
}
