/* Adds what is new to a snapshot. The packs are written first and the index last, so a save that is
 * killed leaves the earlier snapshot whole. */
#include "common/base/file.h"
#include "common/cache/claim.h"
#include "tools/snapshot/changes.h"
#include "tools/snapshot/copies.h"
#include "tools/snapshot/packing.h"
#include "tools/snapshot/scan.h"
#include "tools/snapshot/workers.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_ATTEMPTS = 12
};

static const uint64_t least_settling_ns = 75 * NS_PER_MS;
static const uint64_t longest_backoff_ns = 3 * NS_PER_S;

struct save {
    const struct snapshot *snapshot;
    struct file_list found;
    struct snapshot_result *result;

    /* Of one attempt. */
    struct snapshot_index index;
    struct index_copies copies;
    struct changes changes;
    struct entry entry;
};

/* False if the snapshot has grown too large. */
static bool update_files(struct save *save)
{
    save->changes = changes_apply(save->snapshot, &save->index, save->found, save->result);
    const struct file_list files = save->index.files;
    if (files.count > SNAPSHOT_MAX_FILES || files_size_bytes(files) > SNAPSHOT_MAX_BYTES) {
        result_fail_for_size(save->result, files.count, "what was saved before");
        return false;
    }
    return true;
}

/* A snapshot that only seeds have is not copied to the store until a file is added. */
static bool needs_writing(const struct save *save)
{
    return save->changes.added.count || (save->copies.tiers & ~tier_bit(TIER_SEED));
}

static void count_added(struct save *save)
{
    const struct file_list added = save->changes.added;
    for (const struct snapshot_file *file = added.items; file < added.items + added.count; file++)
        if (files_find(save->index.files, file))
            result_count(save->result, file);
}

/* On a disk that others fill meanwhile, writing one pack may have evicted another. */
static void check_packs(const struct save *save)
{
    for (size_t i = 0; i < save->index.pack_count; i++)
        if (!store_touch(tiers_store(save->snapshot->tiers), save->index.packs[i].key))
            result_fail(save->result, REASON_STORE_FULL);
}

static bool write_locally(struct save *save)
{
    if (!packing_complete(save->snapshot, &save->index, save->found, save->result))
        return false;
    changes_drop_incomplete(&save->index);
    format_encode_index(&save->index, save->snapshot->id, &save->entry);
    if (digest_equal(copies_version(&save->entry), save->copies.local))
        return true;
    enum reason reason =
        store_put(tiers_store(save->snapshot->tiers), save->snapshot->key, &save->entry);
    result_fail(save->result, reason);
    if (reason)
        return false;
    check_packs(save);
    save->result->exists = true;
    result_reach(save->result, TIER_LOCAL);
    count_added(save);
    return true;
}

struct upload {
    const struct save *save;
    _Atomic size_t next_pack;
    _Atomic enum reason failure;
};

/* A remote expires the packs that nobody reads, and a machine whose store has them never does. So
 * such a machine checks them when it notes a later use, which happens about once a day. */
static bool checks_remote(const struct save *save)
{
    return save->snapshot->checks_remote ||
           (save->changes.has_later_use && !save->snapshot->came_from_remote);
}

static void *upload_packs(void *context)
{
    struct upload *upload = context;
    const struct save *save = upload->save;
    for (size_t i = upload->next_pack++; i < save->index.pack_count && !upload->failure;
         i = upload->next_pack++) {
        const struct pack *pack = &save->index.packs[i];
        if ((pack->tiers & tier_bit(TIER_REMOTE)) && !checks_remote(save))
            continue;
        struct entry entry;
        enum reason reason = store_get(tiers_store(save->snapshot->tiers), pack->key, &entry);
        if (!reason)
            reason = tiers_share(save->snapshot->tiers, pack->key, &entry);
        if (reason)
            upload->failure = reason == REASON_NOT_CACHED ? REASON_SNAPSHOT_INCOMPLETE : reason;
        entry_release(&entry);
    }
    return NULL;
}

static enum reason send_packs(const struct save *save)
{
    struct upload upload = {.save = save};
    workers_run(save->snapshot->tiers, upload_packs, &upload);
    return upload.failure;
}

/* A remote has no lock. So we write only over the copy that we merged, and look again once any
 * saver that read the same copy has had time to write. False if another saver came between. */
static bool send_index(struct save *save)
{
    struct tiers *tiers = save->snapshot->tiers;
    struct digest key = save->snapshot->key;
    uint64_t start_ns = clock_monotonic_ns();
    if (!digest_equal(copies_remote_version(tiers, key), save->copies.remote))
        return false;
    enum reason reason;
    tiers_put(tiers, key, &save->entry, &reason);
    result_fail(save->result, reason);
    if (reason)
        return true;
    result_reach(save->result, TIER_REMOTE);
    clock_sleep_ns(least_settling_ns + 2 * (clock_monotonic_ns() - start_ns));
    return digest_equal(copies_remote_version(tiers, key), copies_version(&save->entry));
}

static bool write_remote(struct save *save)
{
    if (!remote_is_writable(save->snapshot->config))
        return true;
    enum reason reason = tiers_remote(save->snapshot->tiers) ? save->copies.remote_failure
                                                             : REASON_KEY_FILE_UNUSABLE;
    if (!reason)
        reason = send_packs(save);
    result_fail(save->result, reason);
    return reason || digest_equal(copies_version(&save->entry), save->copies.remote) ||
           send_index(save);
}

/* False if it must be repeated. */
static bool try_to_save(struct save save)
{
    save.copies = copies_load(save.snapshot->tiers, save.snapshot->key, &save.index);
    save.result->exists = save.copies.tiers != 0;
    bool is_done = true;
    bool fits = update_files(&save);
    if (fits && needs_writing(&save))
        is_done = !write_locally(&save) || write_remote(&save);
    else if (fits && save.changes.has_later_use)
        copies_note_use(save.snapshot->tiers, save.snapshot->key, save.index.files);
    entry_release(&save.entry);
    free(save.changes.added.items);
    index_release(&save.index);
    return is_done;
}

static void save_in_turn(struct save save)
{
    struct claim claim = {.tiers = save.snapshot->tiers, .key = save.snapshot->key};
    claim_take_turn(&claim);
    save.result->waited_ns = claim.waited_ns;
    bool is_done = !scan_caches(save.snapshot, &save.found, save.result);
    for (unsigned attempt = 0; !is_done && attempt < MAX_ATTEMPTS; attempt++) {
        if (attempt) /* A growing, random pause spreads out the machines that ended together. */
            clock_sleep_ns(file_unique_number() %
                           MIN(least_settling_ns << attempt, longest_backoff_ns));
        is_done = try_to_save(save);
    }
    if (!is_done)
        result_fail(save.result, REASON_SNAPSHOT_CONTENDED);
    free(save.found.items);
    claim_release(&claim);
}

/* A container has no later chance to save, so an earlier fault of the remote is forgotten. The
 * remote is tried before the ranks queue to save, so that they wait out a frozen one together. */
static void try_remote_again(const struct snapshot *snapshot)
{
    struct remote *remote = tiers_remote(snapshot->tiers);
    if (!remote || !remote_is_writable(snapshot->config))
        return;
    remote_end_pause(remote);
    copies_remote_version(snapshot->tiers, snapshot->key);
}

struct snapshot_result snapshot_save(struct snapshot *snapshot)
{
    struct snapshot_result result = result_begin(snapshot->id, true);
    result_fail(&result, store_check_writable(tiers_store(snapshot->tiers)));
    if (!result.reason) {
        try_remote_again(snapshot);
        save_in_turn((struct save){snapshot, .result = &result});
    }
    result_end(&result);
    return result;
}
