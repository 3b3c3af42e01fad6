#include "common/cache/remote.h"

#include "common/base/clock.h"
#include "common/cache/remote_engine.h"

static const uint64_t pause_ns = 60 * NS_PER_S;

static const struct remote_engine *engine_of(const struct remote *remote)
{
    return remote->config->remote.folder ? &remote_folder_engine : &remote_redis_engine;
}

static enum reason pause_reason(struct remote_pause *pause)
{
    return clock_monotonic_ns() < pause->until_ns ? pause->reason : REASON_NONE;
}

/* A remote that only refuses is still asked for the other things; `on_refusal` may be NULL. */
static enum reason note(struct remote *remote, enum reason reason, struct remote_pause *on_refusal)
{
    bool is_broken = reason == REASON_REMOTE_UNREACHABLE || reason == REASON_REMOTE_TIMEOUT ||
                     reason == REASON_REMOTE_GARBLED || reason == REASON_REMOTE_PASSWORD;
    struct remote_pause *pause = reason == REASON_REMOTE_REFUSED ? on_refusal : NULL;
    if (is_broken)
        pause = &remote->all;
    if (pause) {
        pause->reason = reason;
        pause->until_ns = clock_monotonic_ns() + pause_ns;
    }
    return reason;
}

bool remote_is_writable(const struct config *config)
{
    return remote_address_is_set(&config->remote) && !config->remote_is_readonly &&
           config->mode != MODE_READONLY;
}

enum reason remote_get(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       struct entry *entry)
{
    *entry = (struct entry){0};
    struct buffer parcel = {0};
    enum reason reason = pause_reason(&remote->all);
    if (!reason)
        reason = note(remote, engine_of(remote)->get(remote->config, key, &parcel), &remote->all);
    if (!reason)
        reason = parcel_unpack(buffer_view(&parcel), key, mac_key, entry);
    buffer_release(&parcel);
    return reason == REASON_CORRUPT_ENTRY ? REASON_REMOTE_CORRUPT : reason;
}

static enum reason writes_paused(struct remote *remote)
{
    enum reason reason = pause_reason(&remote->all);
    return reason ? reason : pause_reason(&remote->writes);
}

enum reason remote_put(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       const struct entry *entry)
{
    struct buffer parcel = {0};
    enum reason reason = writes_paused(remote);
    if (!reason && !parcel_pack(entry, key, mac_key, &parcel))
        reason = REASON_OUT_OF_MEMORY;
    if (!reason && parcel.size > REMOTE_MAX_PARCEL_BYTES)
        reason = REASON_ENTRY_TOO_LARGE;
    if (!reason)
        reason =
            note(remote, engine_of(remote)->put(remote->config, key, &parcel), &remote->writes);
    buffer_release(&parcel);
    return reason;
}

enum lease_state remote_lease(struct remote *remote, struct digest key, struct digest token)
{
    enum lease_state state = LEASE_UNAVAILABLE;
    if (remote_is_writable(remote->config) && engine_of(remote)->lease && !writes_paused(remote))
        note(remote, engine_of(remote)->lease(remote->config, key, token, &state), NULL);
    return state;
}

void remote_renew_lease(struct remote *remote, struct digest key, struct digest token)
{
    enum lease_state state;
    if (!note(remote, engine_of(remote)->lease(remote->config, key, token, &state), NULL))
        remote->all.until_ns = 0;
}

void remote_end_lease(struct remote *remote, struct digest key, struct digest token)
{
    if (!pause_reason(&remote->all))
        note(remote, engine_of(remote)->end_lease(remote->config, key, token), NULL);
}
