#include "shim/core/load/unstored.h"

#include "common/base/file.h"
#include "common/cache/key.h"
#include "shim/core/cache.h"
#include "shim/core/engine.h"

#include <errno.h>
#include <fcntl.h>

static bool note_key(struct digest result, struct digest *digest)
{
    struct key key;
    key_init(&key, "unstored 1");
    key_add(&key, "result", digest_view(&result));
    return key_finish(&key, digest);
}

void unstored_note(struct digest key, const struct entry *result)
{
    struct digest digest;
    uint64_t size_bytes = result->memory.size;
    if (note_key(key, &digest))
        cache_aux_put(digest, "unstored", view_of(&size_bytes, sizeof(size_bytes)));
}

/* By trial, since a quota does not show in the disk's free space. */
static bool disk_lacks_room(uint64_t size_bytes)
{
    int fd = file_open(store_root(engine.store), O_WRONLY | O_TMPFILE);
    bool failed = fd < 0 || fallocate(fd, 0, 0, (off_t)size_bytes) != 0;
    file_close(fd);
    return failed && (errno == ENOSPC || errno == EDQUOT);
}

enum reason unstored_check(struct digest key)
{
    struct digest digest;
    if (!note_key(key, &digest))
        return REASON_NONE;
    struct entry holder;
    uint64_t size_bytes = view_integer(cache_aux_get(digest, &holder), 0, sizeof(size_bytes));
    entry_release(&holder);
    if (size_bytes == 0)
        return REASON_NONE;
    if (engine.config.max_size_bytes && size_bytes > engine.config.max_size_bytes)
        return REASON_ENTRY_TOO_LARGE;
    if (!file_size_allowed(size_bytes))
        return REASON_FILE_SIZE_LIMIT;
    return disk_lacks_room(size_bytes) ? REASON_STORE_FULL : REASON_NONE;
}
