/* Tries the remote as a program would use it. The check is silent unless a remote is set. */
#include "common/base/clock.h"
#include "common/cache/remote_tier.h"
#include "tools/cli/terminal.h"
#include "tools/commands/doctor/checks.h"
#include "tools/findings/remedies.h"

static const uint64_t slow_request_ns = 250 * NS_PER_MS;

struct attempt {
    struct remote remote;
    struct mac_key mac_key;
    struct buffer detail;
    struct diagnosis *diagnosis;
};

/* Notes a step that failed, and gives whether it worked. */
static bool judge(struct attempt *attempt, const char *step, enum reason reason)
{
    if (reason) {
        buffer_printf(&attempt->diagnosis->seen, " (%s failed: %s%s%s)", step, reason_cause(reason),
                      attempt->detail.size ? ": " : "", buffer_string(&attempt->detail));
        diagnose(attempt->diagnosis, HEALTH_WARNING, remedies_find(reason_name(reason)));
    }
    buffer_truncate(&attempt->detail, 0);
    return !reason;
}

static enum reason fetch(struct attempt *attempt, struct digest key)
{
    struct entry entry;
    enum reason reason = remote_get(&attempt->remote, key, &attempt->mac_key, &entry);
    entry_release(&entry);
    return reason;
}

/* No entry has this key, so this also shows whether the remote can say that one is absent. */
static bool try_reading(struct attempt *attempt)
{
    enum reason reason = fetch(attempt, (struct digest){0});
    return judge(attempt, "a read", reason == REASON_NOT_CACHED ? REASON_NONE : reason);
}

/* The key is always the same, so that the remote keeps only one such entry. */
static bool try_writing(struct attempt *attempt)
{
    struct entry entry = {.kind = "doctor", .compiler = "", .label = "jitlens doctor"};
    struct digest key = digest_of(view_of_string(entry.label));
    if (!judge(attempt, "a write", remote_put(&attempt->remote, key, &attempt->mac_key, &entry)))
        return false;
    enum reason reason = fetch(attempt, key);
    return judge(attempt, "reading it back",
                 reason == REASON_NOT_CACHED ? REASON_REMOTE_REFUSED : reason);
}

static void try_remote(struct attempt *attempt)
{
    const struct config *config = attempt->remote.config;
    struct diagnosis *diagnosis = attempt->diagnosis;
    if (!try_reading(attempt))
        return;
    uint64_t request_ns = remote_review(&attempt->remote);
    const struct remote_backend *backend = config->remote.backend;
    const char *remedy = backend->advise ? backend->advise(&config->remote) : NULL;
    if (remedy) {
        buffer_printf(&diagnosis->seen, " (%s)", reason_cause(REASON_REMOTE_UNREACHABLE));
        diagnose(diagnosis, HEALTH_WARNING, remedy);
        return;
    }
    /* A fresh state, since a slow first request has just started a pause. */
    attempt->remote = (struct remote){.config = config, .detail = &attempt->detail};
    bool writes = config->mode == MODE_CACHE && remote_is_writable(config);
    if (writes && !try_writing(attempt))
        return;
    buffer_printf(&diagnosis->seen, " (%s; a request took %s)",
                  writes ? "read and written" : "read", format_duration(request_ns).text);
    if (request_ns > slow_request_ns)
        diagnose(diagnosis, HEALTH_WARNING, remedies_find(reason_name(REASON_REMOTE_SLOW)));
}

void check_remote(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct config *config = context->config;
    struct attempt attempt = {.remote = {.config = config, .detail = &attempt.detail},
                              .diagnosis = diagnosis};
    if (!remote_address_is_set(&config->remote) || mac_key_load(config, &attempt.mac_key))
        return;
    remote_address_show(&config->remote, &diagnosis->seen);
    try_remote(&attempt);
    buffer_release(&attempt.detail);
}
