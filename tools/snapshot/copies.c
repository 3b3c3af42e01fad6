#include "tools/snapshot/copies.h"

#include "common/cache/entry/key.h"
#include "tools/snapshot/changes.h"

#include <sys/param.h>

struct digest copies_version(const struct entry *entry)
{
    return entry->part_count ? digest_of(entry->parts[0].bytes) : (struct digest){0};
}

/* Whether a remote that failed so may still have the entry, intact. */
static bool may_be_out_of_reach(enum reason failure)
{
    return failure && failure != REASON_NOT_CACHED && failure != REASON_REMOTE_CORRUPT &&
           failure != REASON_MAC_MISMATCH;
}

static enum reason merge_copy(struct snapshot_index *index, const struct entry *entry,
                              enum tier tier)
{
    struct snapshot_index copy = {0};
    enum reason reason = format_decode_index(entry, &copy);
    for (size_t i = 0; i < copy.pack_count; i++)
        copy.packs[i].tiers = tier_bit(tier);
    index_merge(index, &copy);
    return reason;
}

static void note_copy(struct index_copies *copies, enum tier tier, const struct entry *entry,
                      enum reason failure)
{
    if (tier == TIER_LOCAL)
        copies->local = copies_version(entry);
    if (tier == TIER_REMOTE)
        copies->remote = copies_version(entry);
    if (!failure)
        copies->tiers |= tier_bit(tier);
    else if (!copies->failure && failure != REASON_NOT_CACHED)
        copies->failure = failure;
    if (tier == TIER_REMOTE && failure != REASON_CORRUPT_SNAPSHOT && may_be_out_of_reach(failure))
        copies->remote_failure = failure;
}

static struct digest key_of_use(struct digest key)
{
    struct key use;
    key_init(&use, "snapshot use 1");
    key_add(&use, "index", digest_view(&key));
    key_finish(&use, &key);
    return key;
}

/* The note is an index without packs. */
void copies_note_use(struct tiers *tiers, struct digest key, struct file_list files)
{
    struct entry entry;
    format_encode_index(&(struct snapshot_index){.files = files}, (struct snapshot_id){"", ""},
                        &entry);
    entry.kind = STORE_AUX_PREFIX "use";
    store_put(tiers_store(tiers), key_of_use(key), &entry);
    entry_release(&entry);
}

static void apply_noted_use(struct tiers *tiers, struct digest key, struct snapshot_index *index)
{
    struct entry entry;
    struct snapshot_index noted = {0};
    if (!store_get(tiers_store(tiers), key_of_use(key), &entry))
        format_decode_index(&entry, &noted);
    for (size_t i = 0; i < noted.files.count; i++) {
        struct snapshot_file *file = files_find(index->files, &noted.files.items[i]);
        if (file)
            file->used_ns = MAX(file->used_ns, noted.files.items[i].used_ns);
    }
    index_release(&noted);
    entry_release(&entry);
}

struct index_copies copies_load(struct tiers *tiers, struct digest key,
                                struct snapshot_index *index)
{
    struct index_copies copies = {0};
    struct entry entry = {0};
    enum tier tier = TIER_LOCAL;
    enum reason reason;
    remote_forget_absence(key);
    for (size_t place = 0; tiers_ask_place(tiers, place, key, &entry, &tier, &reason); place++) {
        note_copy(&copies, tier, &entry, reason ? reason : merge_copy(index, &entry, tier));
        entry_release(&entry);
    }
    apply_noted_use(tiers, key, index);
    return copies;
}

struct digest copies_remote_version(struct tiers *tiers, struct digest key)
{
    struct digest version = {0};
    struct tiers_walk walk = {0};
    remote_forget_absence(key);
    for (struct entry entry; tiers_next(tiers, key, &walk, &entry); entry_release(&entry))
        if (walk.tier == TIER_REMOTE)
            version = copies_version(&entry);
    return version;
}

enum reason copies_fetch_pack(struct tiers *tiers, const struct pack *pack)
{
    if (store_touch(tiers_store(tiers), pack->key))
        return REASON_NONE;
    struct entry entry = {0};
    enum tier tier = TIER_LOCAL;
    enum reason reason = REASON_NOT_CACHED;
    for (size_t place = 0;
         reason && tiers_ask_place(tiers, place, pack->key, &entry, &tier, &reason); place++)
        if (tier == TIER_REMOTE && (pack->tiers & tier_bit(tier)) && may_be_out_of_reach(reason))
            return reason;
    reason = reason ? REASON_NOT_CACHED : store_put(tiers_store(tiers), pack->key, &entry);
    entry_release(&entry);
    return reason;
}

static struct snapshot_id id_of(const struct entry *entry)
{
    return (struct snapshot_id){.name = entry->label, .arch = entry->compiler};
}

enum reason copies_import(struct tiers *tiers, struct digest key, const struct entry *entry)
{
    struct snapshot_index index = {0};
    struct entry local;
    struct entry merged = {0};
    if (!store_get(tiers_store(tiers), key, &local))
        merge_copy(&index, &local, TIER_LOCAL);
    enum reason reason = merge_copy(&index, entry, TIER_SEED) ? REASON_CORRUPT_ENTRY : REASON_NONE;
    if (!reason) {
        format_encode_index(&index, id_of(entry), &merged);
        reason = store_put(tiers_store(tiers), key, &merged);
    }
    entry_release(&merged);
    entry_release(&local);
    index_release(&index);
    return reason;
}

/* An older seed still lists the files that a save has dropped since. */
static enum reason load_for_export(struct tiers *tiers, struct digest key,
                                   struct snapshot_index *index)
{
    enum reason remote_failure = copies_load(tiers, key, index).remote_failure;
    changes_drop_unused(index, (struct file_list){0});
    return remote_failure;
}

enum reason copies_export(struct tiers *tiers, struct digest key, struct entry *entry)
{
    struct snapshot_index index = {0};
    struct entry merged;
    enum reason remote_failure = load_for_export(tiers, key, &index);
    format_encode_index(&index, id_of(entry), &merged);
    entry_release(entry);
    *entry = merged;
    index_release(&index);
    return remote_failure;
}

void copies_list_keys(struct tiers *tiers, struct digest key, struct keyed_rows *keys)
{
    struct snapshot_index index = {0};
    load_for_export(tiers, key, &index);
    *KEYED_ROW(keys, key, struct digest) = key;
    for (size_t i = 0; i < index.pack_count; i++)
        *KEYED_ROW(keys, index.packs[i].key, struct digest) = index.packs[i].key;
    index_release(&index);
}
