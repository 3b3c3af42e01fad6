#include "common/cache/remote_standing.h"

#include "common/base/clock.h"
#include "common/cache/entry/key.h"
#include "common/cache/note.h"
#include "common/log/run_name.h"

/* The note can outlast a boot, so it holds Unix time and not monotonic time. */
struct noted_pause {
    uint64_t until_unix_ns;
    char reason[40];
};

struct standing {
    struct noted_pause broken, slow;
    int64_t gain_ns;
};

static bool standing_key(const struct config *config, struct digest *digest)
{
    struct key key;
    struct buffer place = {0};
    remote_address_add_place(&config->remote, &place);
    key_init(&key, "remote standing 1");
    key_add_string(&key, "run", config->run ? config->run : run_name_of_process_tree().text);
    key_add(&key, "remote", buffer_view(&place));
    buffer_release(&place);
    return key_finish(&key, digest);
}

static struct standing read_standing(struct store *store, struct digest key)
{
    struct standing standing = {0};
    struct entry entry = {0};
    struct view note = note_read(store, key, &entry);
    if (note.size == sizeof(standing))
        memcpy(&standing, note.data, sizeof(standing));
    standing.broken.reason[sizeof(standing.broken.reason) - 1] = '\0';
    standing.slow.reason[sizeof(standing.slow.reason) - 1] = '\0';
    entry_release(&entry);
    return standing;
}

/* Both pauses get the later end time. A second's slack covers the error between the two clocks. */
static void merge_pause(struct remote_pause *own, struct noted_pause *noted)
{
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t now_unix_ns = clock_read_ns(CLOCK_REALTIME);
    uint64_t own_left_ns = own->until_ns > now_ns ? own->until_ns - now_ns : 0;
    if (own_left_ns > NS_PER_S && now_unix_ns + own_left_ns > noted->until_unix_ns + NS_PER_S) {
        *noted = (struct noted_pause){.until_unix_ns = now_unix_ns + own_left_ns};
        snprintf(noted->reason, sizeof(noted->reason), "%s", reason_name(own->reason));
    } else if (noted->until_unix_ns > now_unix_ns + own_left_ns) {
        own->reason = reason_from_name(noted->reason);
        own->until_ns = now_ns + (noted->until_unix_ns - now_unix_ns);
    }
}

/* Merges this process's pauses with the run's. Returns remote_review's result, if it `reviews`. */
static uint64_t merge(struct tiers *tiers, bool reviews)
{
    struct remote *remote = tiers_remote(tiers);
    struct digest key;
    if (!remote || !standing_key(remote->config, &key))
        return 0;
    const struct standing before = read_standing(tiers_store(tiers), key);
    struct standing after = before;
    uint64_t spent_ns = 0;
    if (reviews) {
        remote_add_gain(remote, before.gain_ns);
        spent_ns = remote_review(remote);
        after.gain_ns = remote->gain_ns;
    }
    merge_pause(&remote->broken, &after.broken);
    merge_pause(&remote->slow, &after.slow);
    if (!view_equal(view_of(&before, sizeof(before)), view_of(&after, sizeof(after))))
        note_write(tiers_store(tiers), key, "remote", view_of(&after, sizeof(after)));
    return spent_ns;
}

void remote_standing_share_pauses(struct tiers *tiers)
{
    merge(tiers, false);
}

uint64_t remote_standing_review(struct tiers *tiers)
{
    return merge(tiers, true);
}
