/* To notice a slow remote, each process keeps a balance of time, and checks it after each of the
 * program's calls. A request costs what it takes beyond free_request_ns. A hit earns the compile
 * time that it saved, and an upload earns half of its result's compile time. */
#include "common/cache/remote_tier.h"

#include "common/base/array.h"
#include "common/base/clock.h"

#include <sys/param.h>

enum {
    SLOW_PAUSE_PER_LOSS = 100, /* So retrying a slow remote takes 1% of a program's time. */
    ABSENCE_LIFE_PER_REQUEST = 8
};

static const uint64_t broken_pause_ns = 60 * NS_PER_S;
static const int64_t free_request_ns = 5 * NS_PER_MS; /* A request this quick counts as free. */
static const int64_t allowed_loss_ns = NS_PER_S;
static const int64_t most_gain_ns = 10 * NS_PER_S; /* The most credit that past hits can earn. */

static const struct digest no_token;

static _Thread_local uint64_t spent_ns;

/* One miss reads a key up to three times: to look it up, after its claim, and to merge a list. So
 * a thread remembers that a key was absent, for a few times as long as it took to learn that. */
static _Thread_local struct absences {
    struct absence {
        struct digest key;
        uint64_t until_ns;
    } items[4];
    unsigned next;
} absences;

static bool is_known_absent(struct digest key)
{
    for (size_t i = 0; i < ARRAY_COUNT(absences.items); i++)
        if (digest_equal(absences.items[i].key, key) &&
            clock_monotonic_ns() < absences.items[i].until_ns)
            return true;
    return false;
}

static void remember_absence(struct digest key, uint64_t start_ns)
{
    uint64_t until_ns = start_ns + (clock_monotonic_ns() - start_ns) * ABSENCE_LIFE_PER_REQUEST;
    absences.items[absences.next++ % ARRAY_COUNT(absences.items)] = (struct absence){key, until_ns};
}

void remote_forget_absence(struct digest key)
{
    for (size_t i = 0; i < ARRAY_COUNT(absences.items); i++)
        if (digest_equal(absences.items[i].key, key))
            absences.items[i].until_ns = 0;
}

static const struct remote_backend *backend_of(const struct remote *remote)
{
    return remote->config->remote.backend;
}

static struct remote_request request_for(const struct remote *remote, struct digest key,
                                         struct digest token)
{
    const struct config *config = remote->config;
    return (struct remote_request){
        .address = &config->remote,
        .key = key,
        .timeout_ns = config->remote_timeout_ns + remote->extra_timeout_ns,
        .expiry_ns = remote_is_writable(config) ? config->remote_expiry_ns : 0,
        .token = token,
        .lease_ns = config->claim_timeout_ns,
        .ca = config->remote_ca,
        .bearer_token = config->remote_token,
        .detail = remote->detail};
}

static void start_pause(struct remote_pause *pause, enum reason reason, uint64_t length_ns)
{
    pause->reason = reason;
    pause->until_ns = clock_monotonic_ns() + length_ns;
}

static enum reason pause_reason(struct remote *remote)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (now_ns < remote->broken.until_ns)
        return remote->broken.reason;
    return now_ns < remote->slow.until_ns ? remote->slow.reason : REASON_NONE;
}

/* A refusal or a damaged entry may concern only one key, so neither starts a pause. */
static bool pause_if_broken(struct remote *remote, enum reason reason)
{
    static const enum reason lasting[] = {
        REASON_REMOTE_UNREACHABLE, REASON_REMOTE_TIMEOUT,  REASON_REMOTE_GARBLED,
        REASON_REMOTE_PASSWORD,    REASON_REMOTE_BUSY,     REASON_REMOTE_REDIRECT,
        REASON_REMOTE_CERTIFICATE, REASON_REMOTE_SETTINGS, REASON_REMOTE_NO_CLIENT};
    bool is_broken = false;
    for (size_t i = 0; i < ARRAY_COUNT(lasting); i++)
        is_broken |= reason == lasting[i];
    if (is_broken)
        start_pause(&remote->broken, reason, broken_pause_ns);
    return is_broken;
}

void remote_end_pause(struct remote *remote)
{
    remote->broken.until_ns = 0;
}

/* Waits, and gives true, if a request that has failed for the `count`th time is to be repeated. */
static bool wait_to_retry(const struct remote *remote, enum reason reason, size_t count)
{
    static const uint64_t pauses_ns[] = {100 * NS_PER_MS, 400 * NS_PER_MS};
    if (!remote->retries || count > ARRAY_COUNT(pauses_ns) ||
        (reason != REASON_REMOTE_BUSY && reason != REASON_REMOTE_UNREACHABLE))
        return false;
    clock_sleep_ns(pauses_ns[count - 1]);
    return true;
}

void remote_add_gain(struct remote *remote, int64_t gain_ns)
{
    if (atomic_fetch_add(&remote->gain_ns, gain_ns) + gain_ns > most_gain_ns)
        remote->gain_ns = most_gain_ns;
}

/* Records the cost and the outcome of a request that began at `start_ns`. */
static void account(struct remote *remote, uint64_t start_ns, enum reason reason, uint64_t saved_ns)
{
    uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;
    spent_ns += elapsed_ns;
    if (pause_if_broken(remote, reason))
        return;
    remote_add_gain(remote, (int64_t)MIN(saved_ns, elapsed_ns + (uint64_t)most_gain_ns) +
                                free_request_ns - (int64_t)elapsed_ns);
}

uint64_t remote_review(struct remote *remote)
{
    int64_t loss_ns = -remote->gain_ns;
    if (loss_ns > allowed_loss_ns) {
        start_pause(&remote->slow, REASON_REMOTE_SLOW, (uint64_t)loss_ns * SLOW_PAUSE_PER_LOSS);
        remote->gain_ns = 0;
    }
    uint64_t taken_ns = spent_ns;
    spent_ns = 0;
    return taken_ns;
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
    enum reason reason = pause_reason(remote);
    if (reason || is_known_absent(key))
        return reason ? reason : REASON_NOT_CACHED;
    struct buffer signed_entry = {0};
    uint64_t start_ns = clock_monotonic_ns();
    struct remote_request request = request_for(remote, key, no_token);
    size_t count = 0;
    do {
        buffer_release(&signed_entry);
        reason = backend_of(remote)->get(&request, &signed_entry);
    } while (wait_to_retry(remote, reason, ++count));
    if (!reason)
        reason = signed_entry_unpack(buffer_view(&signed_entry), key, mac_key, entry);
    if (reason == REASON_NOT_CACHED)
        remember_absence(key, start_ns);
    account(remote, start_ns, reason, entry->compile_ns);
    buffer_release(&signed_entry);
    return reason == REASON_CORRUPT_ENTRY ? REASON_REMOTE_CORRUPT : reason;
}

/* A back end may use up the bytes that it is given, so each attempt packs them anew. */
static enum reason send_entry(const struct remote *remote, struct digest key,
                              const struct mac_key *mac_key, const struct entry *entry)
{
    struct buffer signed_entry = {0};
    struct remote_request request = request_for(remote, key, no_token);
    enum reason reason = REASON_OUT_OF_MEMORY;
    if (signed_entry_pack(entry, key, mac_key, &signed_entry))
        reason = signed_entry.size > REMOTE_MAX_VALUE_BYTES
                     ? REASON_ENTRY_TOO_LARGE
                     : backend_of(remote)->put(&request, &signed_entry);
    buffer_release(&signed_entry);
    return reason;
}

enum reason remote_put(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       const struct entry *entry)
{
    enum reason reason = pause_reason(remote);
    if (reason)
        return reason;
    uint64_t start_ns = clock_monotonic_ns();
    remote_forget_absence(key);
    size_t count = 0;
    do
        reason = send_entry(remote, key, mac_key, entry);
    while (wait_to_retry(remote, reason, ++count));
    /* The entry may save another machine a compile or never be read, so it counts half. */
    account(remote, start_ns, reason, reason ? 0 : entry->compile_ns / 2);
    return reason;
}

enum lease_state remote_lease(struct remote *remote, struct digest key, struct digest token)
{
    enum lease_state state = LEASE_UNAVAILABLE;
    if (!remote_is_writable(remote->config) || !backend_of(remote)->lease || pause_reason(remote))
        return state;
    uint64_t start_ns = clock_monotonic_ns();
    struct remote_request request = request_for(remote, key, token);
    account(remote, start_ns, backend_of(remote)->lease(&request, &state), 0);
    if (state == LEASE_TAKEN || state == LEASE_FINISHED) /* The holder may have added them. */
        absences = (struct absences){0};
    return state;
}

void remote_renew_lease(struct remote *remote, struct digest key, struct digest token)
{
    enum lease_state state;
    struct remote_request request = request_for(remote, key, token);
    if (!pause_if_broken(remote, backend_of(remote)->lease(&request, &state)))
        remote_end_pause(remote);
}

/* This is sent even to a slow remote, or other machines would wait for the lease to expire. */
void remote_end_lease(struct remote *remote, struct digest key, struct digest token)
{
    uint64_t start_ns = clock_monotonic_ns();
    struct remote_request request = request_for(remote, key, token);
    if (start_ns >= remote->broken.until_ns)
        account(remote, start_ns, backend_of(remote)->end_lease(&request), 0);
}
