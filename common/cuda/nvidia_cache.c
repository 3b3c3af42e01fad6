#include "common/cuda/nvidia_cache.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cuda/driver_switch.h"
#include "common/host/folders.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    FOLDER_LEVELS = 3 /* The driver's files lie two folders down. */
};

/* The driver takes a ~ literally. */
static char *find_path(void)
{
    const char *chosen = getenv("CUDA_CACHE_PATH");
    const char *home = getenv("HOME");
    struct buffer path = {0};
    if (chosen && *chosen)
        buffer_printf(&path, "%s%s", *chosen == '~' ? "./" : "", chosen);
    else if (home && *home)
        buffer_printf(&path, "%s/.nv/ComputeCache", home);
    char *absolute = path.size ? folders_absolute(buffer_view(&path)) : NULL;
    buffer_release(&path);
    return absolute;
}

/* The driver reads a count of bytes and ignores a unit: "4G" is 4. */
static uint64_t find_limit(void)
{
    const char *text = getenv("CUDA_CACHE_MAXSIZE");
    uint64_t bytes = text && *text ? strtoull(text, NULL, 10) : NVIDIA_CACHE_DEFAULT_BYTES;
    return bytes < NVIDIA_CACHE_MAX_BYTES ? bytes : NVIDIA_CACHE_MAX_BYTES;
}

void nvidia_cache_find(struct nvidia_cache *cache)
{
    *cache = (struct nvidia_cache){.path = find_path(),
                                   .is_disabled = driver_switch_is_on(getenv("CUDA_CACHE_DISABLE")),
                                   .limit_bytes = find_limit()};
    if (cache->path && !cache->is_disabled) {
        cache->is_writable = folders_is_writable(cache->path);
        filesystem_of(cache->path, &cache->filesystem);
    }
}

void nvidia_cache_release(struct nvidia_cache *cache)
{
    free(cache->path);
}

bool nvidia_cache_walk(const struct nvidia_cache *cache, uint64_t budget_ns,
                       nvidia_cache_visitor *visit, void *context)
{
    uint64_t start_ns = clock_monotonic_ns();
    DIR *folders[FOLDER_LEVELS] = {
        cache->path ? file_list_folder(file_open(cache->path, O_RDONLY | O_DIRECTORY)) : NULL};
    size_t depth = folders[0] != NULL;
    bool in_time = true;
    while (depth) {
        in_time = clock_monotonic_ns() - start_ns < budget_ns;
        int fd = dirfd(folders[depth - 1]);
        const struct dirent *item = in_time ? readdir(folders[depth - 1]) : NULL;
        struct stat status;
        if (!item) {
            closedir(folders[--depth]);
        } else if (item->d_name[0] == '.' ||
                   fstatat(fd, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            continue;
        } else if (S_ISREG(status.st_mode)) {
            visit(fd, item->d_name, &status, context);
        } else if (S_ISDIR(status.st_mode) && depth < FOLDER_LEVELS) {
            folders[depth] = file_list_folder(file_move_above_stdio(
                openat(fd, item->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
            depth += folders[depth] != NULL;
        }
    }
    return in_time;
}

static void add_size(int folder, const char *name, const struct stat *status, void *total_bytes)
{
    (void)folder, (void)name;
    *(uint64_t *)total_bytes += (uint64_t)status->st_size;
}

bool nvidia_cache_measure(struct nvidia_cache *cache, uint64_t budget_ns)
{
    cache->used_bytes = 0;
    return nvidia_cache_walk(cache, budget_ns, add_size, &cache->used_bytes);
}

bool nvidia_cache_is_full(const struct nvidia_cache *cache)
{
    return cache->used_bytes >= cache->limit_bytes - cache->limit_bytes / 10;
}
