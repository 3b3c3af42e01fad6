#include "common/cache/local/shard_sizes.h"

#include <fcntl.h>

struct stored_slot {
    uint64_t size_bytes;
    uint64_t oldest_use_us;
    uint64_t checksum;
};

/* Part of each checksum, so that slots of version 0, which left out overheads, are unknown. */
static const uint64_t SLOT_VERSION = 1;

static uint64_t checksum_of(struct stored_slot slot, unsigned number)
{
    slot.checksum = SLOT_VERSION << 32 | number;
    struct digest digest = digest_of(view_of(&slot, sizeof(slot)));
    return view_integer(digest_view(&digest), 0, 8);
}

void shard_sizes_read(const char *root, struct shard_sizes *sizes)
{
    struct stored_slot stored[SHARD_COUNT] = {0};
    struct disk_file file;
    if (!disk_open_in(&file, root, DISK_LEDGER_NAME, O_RDONLY))
        file_read_at(file.fd, stored, sizeof(stored), 0); /* A short file is no error. */
    disk_close(&file);
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        struct stored_slot slot = stored[number];
        sizes->slots[number] = slot.checksum == checksum_of(slot, number)
                                   ? (struct shard_size){true, slot.size_bytes, slot.oldest_use_us}
                                   : (struct shard_size){0};
    }
}

enum reason shard_sizes_write(const struct shard *shard, uint64_t size_bytes,
                              uint64_t oldest_use_us)
{
    struct stored_slot slot = {size_bytes, oldest_use_us, 0};
    slot.checksum = checksum_of(slot, shard->number);
    if (!file_size_allowed(SHARD_COUNT * sizeof(slot)))
        return REASON_FILE_SIZE_LIMIT;
    struct disk_file file;
    enum reason reason = disk_open_in(&file, shard->root, DISK_LEDGER_NAME, O_WRONLY | O_CREAT);
    if (!reason)
        reason = disk_write_at(&file, view_of(&slot, sizeof(slot)), shard->number * sizeof(slot));
    disk_close(&file);
    return reason;
}

void shard_sizes_forget(const char *root)
{
    disk_remove(root, DISK_LEDGER_NAME);
}
