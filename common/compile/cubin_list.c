#include "common/compile/cubin_list.h"

#include <stdlib.h>

enum {
    CUBIN_LIST_VERSION = 1
};

static const char PART[] = "members";

struct digest cubin_list_key(struct digest input)
{
    const struct {
        char scheme[8];
        struct digest input;
    } fields = {"alias 1", input};
    return digest_of(view_of(&fields, sizeof(fields)));
}

static bool has_member(const struct cubin_list *list, struct digest result)
{
    for (size_t i = 0; i < list->count; i++)
        if (digest_equal(list->members[i].result, result))
            return true;
    return false;
}

/* `entry` may be zeroed. */
static void append_members(struct cubin_list *list, const struct entry *entry)
{
    struct cursor in = {.rest = entry_part(entry, PART)};
    if (cursor_u32(&in) != CUBIN_LIST_VERSION)
        return;
    while (list->count < CUBIN_LIST_MAX_MEMBERS) {
        struct listed_cubin member = {.result = cursor_digest(&in)};
        member.cuda_version = cursor_u32(&in);
        if (in.failed)
            return;
        if (!has_member(list, member.result))
            list->members[list->count++] = member;
    }
}

static bool merge_in_front(void *front, enum tier tier, const struct entry *old,
                           struct entry *merged)
{
    (void)tier;
    struct cubin_list list = *(const struct cubin_list *)front;
    append_members(&list, old);
    struct buffer out = {0};
    buffer_add_u32(&out, CUBIN_LIST_VERSION);
    for (size_t i = 0; i < list.count; i++) {
        buffer_add(&out, digest_view(&list.members[i].result));
        buffer_add_u32(&out, list.members[i].cuda_version);
    }
    struct entry entry = {.kind = CUBIN_LIST_KIND, .compiler = "", .label = ""};
    entry_add_part(&entry, PART, buffer_view(&out));
    bool ok = !out.failed && entry_copy(merged, &entry);
    buffer_release(&out);
    return ok;
}

enum reason cubin_list_add(struct tiers *tiers, struct digest input, struct listed_cubin member)
{
    return tiers_merge(tiers, cubin_list_key(input), TIER_REMOTE, merge_in_front,
                       &(struct cubin_list){.members = {member}, .count = 1});
}

enum reason cubin_list_import(struct tiers *tiers, struct digest key, const struct entry *foreign)
{
    struct cubin_list list = {0};
    append_members(&list, foreign);
    return tiers_merge(tiers, key, TIER_LOCAL, merge_in_front, &list);
}

static struct cubin_list gather(struct tiers *tiers, struct digest key)
{
    struct cubin_list list = {0};
    struct tiers_walk walk = {0};
    for (struct entry copy; tiers_next(tiers, key, &walk, &copy); entry_release(&copy))
        append_members(&list, &copy);
    list.failure = walk.failure;
    return list;
}

enum reason cubin_list_export(struct tiers *tiers, struct digest key, struct entry *entry)
{
    struct cubin_list list = gather(tiers, key);
    struct entry merged;
    if (!merge_in_front(&list, TIER_SEED, entry, &merged))
        return REASON_OUT_OF_MEMORY;
    entry_release(entry);
    *entry = merged;
    return REASON_NONE;
}

bool cubin_is_loadable(unsigned cuda_version, unsigned driver_version)
{
    return cuda_version && cuda_version / 1000 <= driver_version / 1000;
}

static long distance(struct listed_cubin member, unsigned driver_version)
{
    return labs((long)member.cuda_version - (long)driver_version);
}

struct cubin_list cubin_list_find(struct tiers *tiers, struct digest input, unsigned driver_version)
{
    struct cubin_list all = gather(tiers, cubin_list_key(input));
    struct cubin_list sorted = {.failure = all.failure};
    for (size_t i = 0; i < all.count; i++) {
        struct listed_cubin member = all.members[i];
        if (!cubin_is_loadable(member.cuda_version, driver_version))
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
