/* NVIDIA's cache keeps each result in a file X/Y/REST, whose 16 hexadecimal digits are the FNV-1a
 * hash of its key. The file is a header, the key and the cubin. For driver 580 the key is:
 *
 *   the driver's build time    "Jul  7 202612:14:08"
 *   "HOST64" and the device    "HOST64sm_90"
 *   the PTX                    and a NUL; or, if it lies plain in a fatbin, with its padding
 *   the options                the caller's or else " ", then those of the fatbin's entry
 *
 * No call tells the build time. So we try those that the cache's files hold, and accept a match
 * only if its time also stands in the driver's library. */
#include "common/compile/nvidia_result.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cuda/nvidia_cache.h"
#include "common/host/number_modes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FORMAT = 0x41,
    TIME_BYTES = 19,
    /* The library holds the time up to the minute as one constant, and the seconds in code. */
    TIME_BYTES_IN_DRIVER = 16,
    MAX_TIMES = 8,
    FATBIN_ALIGNMENT = 8,
    MAX_FILE_BYTES = 1 << 30,
    SEARCH_PIECE_BYTES = 256 * 1024
};

static const char HOST[] = "HOST64";
static const uint64_t listing_budget_ns = 50 * NS_PER_MS;

struct header {
    uint32_t format;
    uint64_t key_bytes;
    uint64_t value_bytes;
    uint64_t value_hash;
} __attribute__((packed));

/* The drivers' build times that occur in the cache. They are listed at a process's first miss. */
struct build_times {
    char texts[MAX_TIMES][TIME_BYTES];
    atomic_bool is_drivers[MAX_TIMES];
    size_t count;
};

static uint64_t fnv1a(struct view bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * 0x100000001b3;
    return hash;
}

/* Skips NVRTC's files in the same folder, whose keys have LLVM bitcode after the build time. */
static void note_build_time(int folder, const char *name, const struct stat *status, void *context)
{
    (void)status;
    struct build_times *times = context;
    struct {
        struct header header;
        char time[TIME_BYTES];
        char rest[16];
    } head;
    int fd = file_move_above_stdio(openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    bool is_ptx = fd >= 0 && file_read_at(fd, &head, sizeof(head), 0) &&
                  head.header.format == FORMAT && memcmp(head.rest, HOST, strlen(HOST)) == 0 &&
                  !memmem(head.rest, sizeof(head.rest), "BC\xc0\xde", 4);
    file_close(fd);
    for (size_t i = 0; is_ptx && i < times->count; i++)
        if (memcmp(times->texts[i], head.time, TIME_BYTES) == 0)
            return;
    if (is_ptx && times->count < MAX_TIMES)
        memcpy(times->texts[times->count++], head.time, TIME_BYTES);
}

/* If threads race, the first list is kept. NULL when memory runs out. */
static struct build_times *list_build_times(const struct nvidia_cache *cache)
{
    static struct build_times *_Atomic known;
    struct build_times *none = NULL;
    struct build_times *times = known ? NULL : calloc(1, sizeof(*times));
    if (!times)
        return known;
    nvidia_cache_walk(cache, listing_budget_ns, note_build_time, times);
    if (!atomic_compare_exchange_strong(&known, &none, times))
        free(times);
    return known;
}

/* Searches backwards: the driver's library is up to 100 MB long, with its strings near the end. */
static bool file_contains(const char *path, struct view text)
{
    struct stat status = {0};
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    uint8_t *piece = fd >= 0 && fstat(fd, &status) == 0 ? malloc(SEARCH_PIECE_BYTES) : NULL;
    bool found = false;
    for (uint64_t end = (uint64_t)status.st_size; piece && !found && end > text.size;) {
        size_t size = end < SEARCH_PIECE_BYTES ? end : SEARCH_PIECE_BYTES;
        if (!file_read_at(fd, piece, size, end - size))
            break;
        found = view_contains(view_of(piece, size), text);
        end -= size - text.size;
    }
    free(piece);
    file_close(fd);
    return found;
}

static bool is_drivers(struct build_times *times, size_t index, const char *driver_path)
{
    if (!times->is_drivers[index])
        times->is_drivers[index] =
            file_contains(driver_path, view_of(times->texts[index], TIME_BYTES_IN_DRIVER));
    return times->is_drivers[index];
}

/* Leaves room for the build time at the start. */
static bool make_key(const struct ptx_job *job, size_t padded_bytes, struct buffer *key)
{
    buffer_printf(key, "%*s%ssm_%u", TIME_BYTES, "", HOST, job->sm);
    size_t ptx_end = key->size + padded_bytes;
    if (key->failed || image_unpack(job->entry, key))
        return false;
    while (key->size < ptx_end && !key->failed)
        buffer_add(key, view_of("", 1));
    buffer_add_string(key, *job->options ? job->options : " ");
    buffer_add(key, job->entry->options);
    return !key->failed;
}

/* The cubin may be signed and shared, so refuse another user's file, or a world-writable one. */
static bool read_if_trusted(const char *path, struct buffer *content)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
           !(status.st_mode & S_IWOTH) && file_read(path, MAX_FILE_BYTES, content);
}

/* The intact cubin under `key`, which points into *content; or an empty view. */
static struct view read_cubin(const char *folder, struct view key, struct buffer *content)
{
    uint64_t hash = fnv1a(key);
    struct buffer path = {0};
    buffer_printf(&path, "%s/%" PRIx64 "/%" PRIx64 "/%014" PRIx64, folder, hash >> 60,
                  hash >> 56 & 0xf, hash & UINT64_MAX >> 8);
    bool is_read = !path.failed && read_if_trusted(buffer_string(&path), content);
    buffer_release(&path);

    struct cursor in = {.rest = buffer_view(content), .failed = !is_read};
    uint32_t format = cursor_u32(&in);
    uint64_t key_bytes = cursor_u64(&in);
    uint64_t value_bytes = cursor_u64(&in);
    uint64_t value_hash = cursor_u64(&in);
    struct view its_key = cursor_take(&in, key_bytes);
    struct view cubin = cursor_take(&in, value_bytes);
    bool is_intact = !in.failed && format == FORMAT && view_equal(its_key, key) &&
                     view_starts_with(cubin, view_of_string("\177ELF")) &&
                     fnv1a(cubin) == value_hash;
    return is_intact ? cubin : (struct view){0};
}

static bool search_padded(const struct ptx_job *job, size_t padded_bytes, const char *folder,
                          struct build_times *times, struct entry *result)
{
    struct buffer key = {0};
    bool has_key = make_key(job, padded_bytes, &key);
    bool found = false;
    for (size_t i = 0; has_key && !found && i < times->count; i++) {
        struct buffer content = {0};
        memcpy(key.data, times->texts[i], TIME_BYTES);
        struct view cubin = read_cubin(folder, buffer_view(&key), &content);
        struct entry entry = {.kind = "ptx", .compiler = job->compiler->name, .label = job->label};
        entry_add_part(&entry, PTX_PART_CUBIN, cubin);
        found = cubin.size && is_drivers(times, i, job->compiler->driver_path) &&
                entry_copy(result, &entry);
        buffer_release(&content);
    }
    buffer_release(&key);
    return found;
}

/* The key pads uncompressed PTX only if it lay in a fatbin. We cannot tell, so we try both. */
static bool search(const struct ptx_job *job, const char *folder, struct build_times *times,
                   struct entry *result)
{
    size_t with_nul = job->entry->size_bytes + 1;
    size_t padded = (with_nul + FATBIN_ALIGNMENT - 1) / FATBIN_ALIGNMENT * FATBIN_ALIGNMENT;
    return search_padded(job, with_nul, folder, times, result) ||
           (job->entry->packing == PACKING_PLAIN && padded != with_nul &&
            search_padded(job, padded, folder, times, result));
}

bool nvidia_result_find(const struct ptx_job *job, struct entry *result)
{
    /* The rounding mode and locale are in our keys but not in NVIDIA's, so require the defaults. */
    struct number_modes modes = number_modes_of_thread();
    if (ptx_compiler_is_program(job->compiler) || modes.floating_point || modes.locale)
        return false;
    struct nvidia_cache cache;
    nvidia_cache_find(&cache);
    struct build_times *times = cache.path && !cache.is_disabled ? list_build_times(&cache) : NULL;
    bool found = times && times->count && search(job, cache.path, times, result);
    nvidia_cache_release(&cache);
    return found;
}
