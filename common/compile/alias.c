#include "common/compile/alias.h"

#include <stdlib.h>

enum {
    ALIAS_VERSION = 1
};

static const char PART[] = "members";

struct digest alias_key(struct digest input)
{
    const struct {
        char scheme[8];
        struct digest input;
    } fields = {"alias 1", input};
    return digest_of(view_of(&fields, sizeof(fields)));
}

static bool has_member(const struct alias *alias, struct digest result)
{
    for (size_t i = 0; i < alias->count; i++)
        if (digest_equal(alias->members[i].result, result))
            return true;
    return false;
}

/* `entry` may be zeroed. */
static void append_members(struct alias *alias, const struct entry *entry)
{
    struct cursor in = {.rest = entry_part(entry, PART)};
    if (cursor_u32(&in) != ALIAS_VERSION)
        return;
    while (alias->count < ALIAS_MAX_MEMBERS) {
        struct alias_member member = {.result = cursor_digest(&in)};
        member.cuda_version = cursor_u32(&in);
        if (in.failed)
            return;
        if (!has_member(alias, member.result))
            alias->members[alias->count++] = member;
    }
}

static bool merge_in_front(void *front, enum tier tier, const struct entry *old,
                           struct entry *merged)
{
    (void)tier;
    struct alias alias = *(const struct alias *)front;
    append_members(&alias, old);
    struct buffer out = {0};
    buffer_add_u32(&out, ALIAS_VERSION);
    for (size_t i = 0; i < alias.count; i++) {
        buffer_add(&out, digest_view(&alias.members[i].result));
        buffer_add_u32(&out, alias.members[i].cuda_version);
    }
    struct entry entry = {.kind = ALIAS_KIND, .compiler = "", .label = ""};
    entry_add_part(&entry, PART, buffer_view(&out));
    bool ok = !out.failed && entry_copy(merged, &entry);
    buffer_release(&out);
    return ok;
}

enum reason alias_add(struct tiers *tiers, struct digest input, struct alias_member member)
{
    return tiers_merge(tiers, alias_key(input), TIER_REMOTE, merge_in_front,
                       &(struct alias){.members = {member}, .count = 1});
}

enum reason alias_import(struct tiers *tiers, struct digest key, const struct entry *foreign)
{
    struct alias alias = {0};
    append_members(&alias, foreign);
    return tiers_merge(tiers, key, TIER_LOCAL, merge_in_front, &alias);
}

static struct alias gather(struct tiers *tiers, struct digest key)
{
    struct alias alias = {0};
    struct tiers_walk walk = {0};
    for (struct entry copy; tiers_next(tiers, key, &walk, &copy); entry_release(&copy))
        append_members(&alias, &copy);
    alias.failure = walk.failure;
    return alias;
}

enum reason alias_export(struct tiers *tiers, struct digest key, struct entry *entry)
{
    struct alias alias = gather(tiers, key);
    struct entry merged;
    if (!merge_in_front(&alias, TIER_SEED, entry, &merged))
        return REASON_OUT_OF_MEMORY;
    entry_release(entry);
    *entry = merged;
    return REASON_NONE;
}

bool alias_is_loadable(unsigned cuda_version, unsigned driver_version)
{
    return cuda_version && cuda_version / 1000 <= driver_version / 1000;
}

static long distance(struct alias_member member, unsigned driver_version)
{
    return labs((long)member.cuda_version - (long)driver_version);
}

struct alias alias_find(struct tiers *tiers, struct digest input, unsigned driver_version)
{
    struct alias all = gather(tiers, alias_key(input));
    struct alias sorted = {.failure = all.failure};
    for (size_t i = 0; i < all.count; i++) {
        struct alias_member member = all.members[i];
        if (!alias_is_loadable(member.cuda_version, driver_version))
            continue;
        size_t place = sorted.count++;
        for (; place && distance(sorted.members[place - 1], driver_version) >
                            distance(member, driver_version);
             place--)
            sorted.members[place] = sorted.members[place - 1];
        sorted.members[place] = member;
    }
    return sorted;
}
