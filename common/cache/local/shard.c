#include "common/cache/local/shard.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cache/entry/entry_format.h"
#include "common/cache/local/incoming.h"
#include "common/cache/local/index.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LOOKUP_WAIT_MS = 0, /* A look-up never waits to mend something; a later one will do it. */
    LARGE_INPUT_BYTES = 32 * 1024,
    DESCRIPTION_BYTES = 4096,
    USE_PRECISION_US = 60 * 1000 * 1000 /* Setting the time costs more than a hit's reads. */
};

bool shard_init(struct shard *shard, const char *root, unsigned number)
{
    char name[3];
    text_write_hex(name, view_of(&(uint8_t){(uint8_t)number}, 1));
    *shard = (struct shard){.root = root, .number = number, .folder = disk_path(root, name)};
    shard->index = disk_path(buffer_string(&shard->folder), "index");
    return !shard->folder.failed && !shard->index.failed;
}

void shard_release(struct shard *shard)
{
    buffer_release(&shard->folder);
    buffer_release(&shard->index);
}

struct buffer shard_entry_path(const struct shard *shard, struct digest key)
{
    return disk_path(buffer_string(&shard->folder), digest_to_text(key).text);
}

static enum reason open_entry(const struct shard *shard, struct digest key, struct disk_file *file)
{
    return disk_open_in(file, buffer_string(&shard->folder), digest_to_text(key).text, O_RDONLY);
}

static enum reason read_verified(const struct disk_file *file, struct digest key,
                                 struct entry *entry)
{
    enum reason reason = entry_read(entry, key, file->fd, 0, (size_t)file->status.st_size);
    /* A file of our own that cannot be read is replaced like any damaged one. */
    return reason == REASON_STORE_UNREADABLE ? REASON_CORRUPT_ENTRY : reason;
}

enum reason shard_read(const struct shard *shard, struct digest key, struct entry *entry)
{
    struct disk_file file;
    enum reason reason = open_entry(shard, key, &file);
    if (!reason)
        reason = read_verified(&file, key, entry);
    disk_close(&file);
    return reason;
}

enum reason shard_describe(const struct shard *shard, struct digest key,
                           struct store_details *details)
{
    struct disk_file file;
    enum reason reason = open_entry(shard, key, &file);
    if (reason)
        return reason;
    uint8_t head[DESCRIPTION_BYTES];
    ssize_t size = pread(file.fd, head, sizeof(head), 0);
    disk_close(&file);
    struct entry entry =
        entry_peek(view_of(head, size > 0 ? (size_t)size : 0), (uint64_t)file.status.st_size, key);
    details->record = index_record(key, &file.status, entry.kind ? entry.kind : "");
    details->compile_ns = entry.compile_ns;
    snprintf(details->compiler, sizeof(details->compiler), "%s",
             entry.compiler ? entry.compiler : "");
    snprintf(details->label, sizeof(details->label), "%s", entry.label ? entry.label : "");
    return REASON_NONE;
}

static bool is_use_due(const struct stat *status)
{
    return clock_unix_us() - disk_modified_us(status) >= USE_PRECISION_US;
}

bool shard_touch(const struct shard *shard, struct digest key, bool may_write)
{
    struct buffer path = shard_entry_path(shard, key);
    struct stat status;
    bool exists = !path.failed && lstat(buffer_string(&path), &status) == 0;
    if (exists && may_write && is_use_due(&status))
        utimensat(AT_FDCWD, buffer_string(&path), NULL, AT_SYMLINK_NOFOLLOW);
    buffer_release(&path);
    return exists;
}

static void mend_record(const struct shard *shard, const struct store_record *record)
{
    struct lmdb_file index;
    struct buffer path = shard_entry_path(shard, record->key);
    if (!index_begin(shard, &index, LOOKUP_WAIT_MS) && access(buffer_string(&path), F_OK) == 0 &&
        !index_put(&index, record))
        index_commit(shard, &index);
    lmdb_file_close(&index);
    buffer_release(&path);
}

/* Only the latest damaged entry is kept, so that damage cannot fill the disk. */
static bool set_aside(const struct shard *shard, struct digest key)
{
    struct buffer path = shard_entry_path(shard, key);
    struct buffer aside = disk_path(shard->root, "entry" DISK_DAMAGED_SUFFIX);
    bool is_gone = !path.failed && !aside.failed &&
                   (rename(buffer_string(&path), buffer_string(&aside)) == 0 ||
                    unlink(buffer_string(&path)) == 0);
    buffer_release(&aside);
    buffer_release(&path);
    return is_gone;
}

enum reason shard_forget(const struct shard *shard, struct digest key, unsigned wait_ms)
{
    struct lmdb_file index;
    struct entry entry = {0};
    enum reason reason = index_begin(shard, &index, wait_ms);
    if (!reason) {
        enum reason state = shard_read(shard, key, &entry);
        if (state == REASON_CORRUPT_ENTRY && !set_aside(shard, key))
            reason = REASON_STORE_UNWRITABLE;
        else if (state == REASON_CORRUPT_ENTRY || state == REASON_NOT_CACHED)
            reason = lmdb_file_remove(&index, digest_view(&key));
    }
    if (!reason)
        reason = index_commit(shard, &index);
    lmdb_file_close(&index);
    entry_release(&entry);
    return reason;
}

enum reason shard_get(const struct shard *shard, struct digest key, bool may_write,
                      struct entry *entry)
{
    struct store_record recorded = {0};
    enum reason lookup = index_find(shard, key, &recorded);
    if (lookup == REASON_NOT_CACHED || lookup == REASON_STORE_UNSAFE)
        return lookup;

    /* An entry file has its own checksum, so a hit does not need an intact index. */
    struct disk_file file;
    enum reason reason = open_entry(shard, key, &file);
    if (!reason)
        reason = read_verified(&file, key, entry);
    if (may_write && !reason && is_use_due(&file.status))
        disk_touch(file.fd, clock_unix_us());
    disk_close(&file);

    if (may_write && !reason && recorded.size_bytes != entry->memory.size) {
        struct store_record record = index_record(key, &file.status, entry->kind);
        mend_record(shard, &record);
    } else if (may_write &&
               (reason == REASON_CORRUPT_ENTRY || (reason == REASON_NOT_CACHED && !lookup))) {
        shard_forget(shard, key, LOOKUP_WAIT_MS);
    }
    return reason;
}

/* The record is written first: a record without a file is harmless, but the reverse leaks space. */
static enum reason publish(const struct shard *shard, const char *incoming,
                           const struct store_record *record)
{
    struct buffer path = shard_entry_path(shard, record->key);
    struct lmdb_file index;
    enum reason reason = index_begin(shard, &index, SHARD_WRITE_WAIT_MS);
    if (!reason)
        reason = path.failed ? REASON_OUT_OF_MEMORY : index_put(&index, record);
    if (!reason)
        reason = index_commit(shard, &index);
    if (!reason && rename(incoming, buffer_string(&path)) != 0)
        reason = disk_write_failure(errno);
    if (reason && index.file.locked && index.file.status.st_size == 0) /* The index was new. */
        index_discard(shard);
    else if (reason)
        rmdir(buffer_string(&shard->folder));
    lmdb_file_close(&index);
    buffer_release(&path);
    return reason;
}

bool shard_is_large_input(const struct entry *encoded)
{
    return encoded->memory.size > LARGE_INPUT_BYTES &&
           strcmp(encoded->kind, STORE_AUX_PREFIX "input") == 0;
}

enum reason shard_put(const struct shard *shard, struct digest key, const struct entry *encoded)
{
    struct incoming incoming;
    enum reason reason = incoming_write(&incoming, shard->root, encoded->memory);
    if (!reason) {
        /* The kernel's own times are too coarse to order entries. */
        disk_touch(incoming.file.fd,
                   clock_unix_us() - (shard_is_large_input(encoded) ? USE_PRECISION_US : 0));
        if (fstat(incoming.file.fd, &incoming.file.status) != 0)
            reason = disk_write_failure(errno);
    }
    if (!reason) {
        struct store_record record = index_record(key, &incoming.file.status, encoded->kind);
        reason = publish(shard, buffer_string(&incoming.path), &record);
    }
    incoming_close(&incoming, !reason);
    return reason;
}

enum reason shard_remove(const struct shard *shard, const struct store_record *record,
                         struct store_usage *removed)
{
    if (disk_remove(buffer_string(&shard->folder), digest_to_text(record->key).text))
        store_usage_add(removed, record);
    else if (errno != ENOENT && errno != EISDIR)
        return disk_write_failure(errno);
    return REASON_NONE;
}

static enum reason remove_files(DIR *folder, struct store_usage *removed)
{
    for (struct dirent *item; (item = readdir(folder));) {
        const char *name = item->d_name;
        struct digest key;
        struct stat status;
        if (!index_key_of_name(name, &key) ||
            fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            S_ISDIR(status.st_mode))
            continue;
        if (unlinkat(dirfd(folder), name, 0) != 0)
            return disk_write_failure(errno);
        removed->entries++;
        removed->size_bytes += (uint64_t)status.st_size;
    }
    return REASON_NONE;
}

enum reason shard_clear(const struct shard *shard, struct store_usage *removed)
{
    DIR *folder = disk_open_folder(buffer_string(&shard->folder));
    if (!folder)
        return errno == ENOENT ? REASON_NONE : REASON_STORE_UNREADABLE;
    struct disk_file lock;
    enum reason reason =
        disk_open_locked(&lock, buffer_string(&shard->index), O_CREAT, SHARD_WRITE_WAIT_MS);
    if (!reason || reason == REASON_STORE_FULL || reason == REASON_STORE_NO_LOCKS)
        reason = remove_files(folder, removed);
    if (!reason)
        index_discard(shard);
    disk_close(&lock);
    closedir(folder);
    return reason;
}
