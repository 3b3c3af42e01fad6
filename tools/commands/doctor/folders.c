/* Checks of both caches and of the log folder. They leave nothing behind. */
#include "common/host/folders.h"
#include "common/cache/local/disk.h"
#include "common/cache/local/store.h"
#include "common/cuda/nvidia_cache.h"
#include "tools/cli/terminal.h"
#include "tools/commands/doctor/checks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define LOW_SPACE_BYTES (UINT64_C(256) << 20)
#define MEASURE_BUDGET_NS UINT64_C(1000000000)

static struct filesystem describe_folder(const char *path, struct diagnosis *diagnosis)
{
    struct filesystem filesystem = {0};
    buffer_add_string(&diagnosis->seen, path);
    if (filesystem_of(path, &filesystem))
        buffer_printf(&diagnosis->seen, " on %s, %s free", filesystem.name,
                      format_size(filesystem.free_bytes).text);
    return filesystem;
}

static void add_fault(struct diagnosis *diagnosis, enum health health, const char *fault,
                      const char *remedy)
{
    buffer_printf(&diagnosis->seen, "; %s", fault);
    diagnose(diagnosis, health, remedy);
}

static enum reason describe_content(const struct config *config, struct diagnosis *diagnosis)
{
    struct store *store = store_open(config);
    struct store_stats stats = {0};
    enum reason reason = store_read_stats(store, &stats);
    if (reason == REASON_NONE)
        buffer_printf(&diagnosis->seen, "; %" PRIu64 " entries in %s", stats.usage.entries,
                      format_size(stats.disk_bytes).text);
    free(stats.kinds);
    store_close(store);
    return reason;
}

/* Tries one in the store's folder, or else in the nearest folder above it that exists. */
static bool lacks_locks(const char *store_folder)
{
    char *copy = strdup(store_folder);
    char *folder = copy;
    while (folder && access(folder, F_OK) != 0 && strlen(folder) > 1)
        folder = dirname(folder);
    struct buffer path = {0};
    buffer_printf(&path, "%s/.jitlens-doctor-%d", folder ? folder : store_folder, getpid());
    struct disk_file file;
    enum reason reason = disk_open_locked(&file, buffer_string(&path), O_CREAT, 0);
    disk_close(&file);
    unlink(buffer_string(&path));
    buffer_release(&path);
    free(copy);
    return reason == REASON_STORE_NO_LOCKS;
}

void check_store(const struct check_context *context, struct diagnosis *diagnosis)
{
    static const char elsewhere[] = "Set JITLENS_CACHE_DIR to a folder of yours on a local disk.";
    const struct config *config = context->config;
    struct filesystem filesystem = describe_folder(config->store.folder, diagnosis);
    enum reason reason = describe_content(config, diagnosis);
    if (config->mode == MODE_CACHE && !folders_is_writable(config->store.folder))
        add_fault(diagnosis, HEALTH_FAILED, "it cannot be written", elsewhere);
    else if (reason != REASON_NONE)
        add_fault(diagnosis, HEALTH_FAILED, reason_cause(reason), elsewhere);
    else if (config->mode == MODE_CACHE && lacks_locks(config->store.folder))
        add_fault(diagnosis, HEALTH_FAILED, reason_cause(REASON_STORE_NO_LOCKS), elsewhere);
    else if (config->mode == MODE_CACHE && !store_limit_allows(config, 0))
        add_fault(diagnosis, HEALTH_FAILED, "no result fits its limit", "Raise JITLENS_MAX_SIZE.");
    else if (config->store.cause == PLACEMENT_NETWORK)
        add_fault(diagnosis, HEALTH_WARNING,
                  "it is here since JITLENS_CACHE_DIR is on a network filesystem", elsewhere);
    else if (filesystem.free_bytes < LOW_SPACE_BYTES)
        add_fault(diagnosis, HEALTH_WARNING, "little space is left", elsewhere);
    else if (filesystem.is_memory)
        add_fault(diagnosis, HEALTH_WARNING, "it is lost when this machine or container stops",
                  elsewhere);
}

void check_logs(const struct check_context *context, struct diagnosis *diagnosis)
{
    describe_folder(context->config->log_dir, diagnosis);
    if (!folders_is_writable(context->config->log_dir))
        add_fault(diagnosis, HEALTH_FAILED, "it cannot be written",
                  "Set JITLENS_LOG_DIR to a writable folder.");
}

static void judge_driver_cache(struct nvidia_cache *cache, struct diagnosis *diagnosis)
{
    static const char elsewhere[] = "Set CUDA_CACHE_PATH to a writable folder on a local disk.";
    describe_folder(cache->path, diagnosis);
    bool is_whole = nvidia_cache_measure(cache, MEASURE_BUDGET_NS);
    buffer_printf(&diagnosis->seen, "; %s%s used of %s", is_whole ? "" : "over ",
                  format_size(cache->used_bytes).text, format_size(cache->limit_bytes).text);
    if (!cache->is_writable)
        add_fault(diagnosis, HEALTH_WARNING, "it cannot be written", elsewhere);
    else if (cache->filesystem.is_network)
        add_fault(diagnosis, HEALTH_WARNING, "that is a network filesystem", elsewhere);
    else if (nvidia_cache_is_full(cache))
        add_fault(diagnosis, HEALTH_WARNING, "it is full",
                  cache->limit_bytes < NVIDIA_CACHE_MAX_BYTES
                      ? "Raise CUDA_CACHE_MAXSIZE, in bytes."
                      : "Empty it: its limit is the most that the driver allows.");
}

void check_driver_cache(const struct check_context *context, struct diagnosis *diagnosis)
{
    (void)context;
    struct nvidia_cache cache;
    nvidia_cache_find(&cache);
    if (cache.is_disabled) {
        buffer_add_string(&diagnosis->seen, "disabled by CUDA_CACHE_DISABLE");
        diagnose(diagnosis, HEALTH_WARNING,
                 "Unset it, or what jitlens bypasses is compiled at every start.");
    } else if (!cache.path) {
        buffer_add_string(&diagnosis->seen, "it has no folder");
        diagnose(diagnosis, HEALTH_WARNING, "Set HOME or CUDA_CACHE_PATH.");
    } else {
        judge_driver_cache(&cache, diagnosis);
    }
    nvidia_cache_release(&cache);
}
