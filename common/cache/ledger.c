#include "common/cache/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct stored_slot {
    uint64_t size_bytes;
    uint64_t oldest_use_us;
    uint64_t checksum;
};

static const char NAME[] = "ledger";

static uint64_t checksum_of(struct stored_slot slot, unsigned number)
{
    slot.checksum = number;
    struct digest digest = digest_of(view_of(&slot, sizeof(slot)));
    return view_integer(digest_view(&digest), 0, 8);
}

static enum reason open_ledger(struct disk_file *file, const char *root, int flags)
{
    *file = (struct disk_file){.fd = -1};
    struct buffer path = disk_path(root, NAME);
    enum reason reason =
        path.failed ? REASON_OUT_OF_MEMORY : disk_open(file, buffer_string(&path), flags);
    buffer_release(&path);
    return reason;
}

void ledger_read(const char *root, struct ledger *ledger)
{
    struct stored_slot stored[SHARD_COUNT] = {0};
    struct disk_file file;
    if (!open_ledger(&file, root, O_RDONLY))
        file_read_at(file.fd, stored, sizeof(stored), 0); /* It ends with its last written slot. */
    disk_close(&file);
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        struct stored_slot slot = stored[number];
        ledger->slots[number] =
            slot.checksum == checksum_of(slot, number)
                ? (struct ledger_slot){true, slot.size_bytes, slot.oldest_use_us}
                : (struct ledger_slot){0};
    }
}

enum reason ledger_write(const struct shard *shard, uint64_t size_bytes, uint64_t oldest_use_us)
{
    struct stored_slot slot = {size_bytes, oldest_use_us, 0};
    slot.checksum = checksum_of(slot, shard->number);
    if (!file_size_allowed(SHARD_COUNT * sizeof(slot)))
        return REASON_FILE_SIZE_LIMIT;
    struct disk_file file;
    enum reason reason = open_ledger(&file, shard->root, O_WRONLY | O_CREAT);
    if (!reason)
        reason = disk_write_at(&file, view_of(&slot, sizeof(slot)), shard->number * sizeof(slot));
    disk_close(&file);
    return reason;
}

void ledger_forget(const char *root)
{
    disk_remove(root, NAME);
}
