/* What a restore or a save did, and its record in the log. */
#pragma once

#include "common/cache/tiers.h"
#include "common/log/writer.h"
#include "tools/snapshot/format.h"

/* Its strings are names (names.h). */
struct snapshot_result {
    bool is_save;
    struct snapshot_id id;
    uint64_t start_us, start_ns; /* Since 1970, and by the monotonic clock. */
    uint64_t elapsed_ns;
    uint64_t arch_ns,
        waited_ns; /* The parts of that which went to the driver, and to other ranks. */
    bool exists;   /* Some tier has the snapshot now. */
    bool has_tier;
    enum tier tier; /* The farthest that gave or took files. */

    struct cache_count {
        const char *cache;
        uint64_t files, size_bytes;
    } * caches; /* What was restored, or saved as new. The caller frees them. */
    size_t cache_count;
    uint64_t present_files; /* Those that a restore found in place, and left alone. */
    uint64_t busy_files;    /* Those that a save left out, since they were being written. */
    uint64_t stored_bytes;  /* Fetched or written, compressed. */

    enum reason reason; /* The first failure. */
    const char *detail; /* Or NULL. */
};

struct snapshot_result result_begin(struct snapshot_id id, bool is_save);
void result_end(struct snapshot_result *result);

/* Adds the time that it took, beforehand, to learn the architecture. */
void result_add_arch_time(struct snapshot_result *result, uint64_t arch_ns);

void result_reach(struct snapshot_result *result, enum tier tier);
void result_count(struct snapshot_result *result, const struct snapshot_file *file);

/* These keep only the first failure, and ignore REASON_NONE. */
void result_fail(struct snapshot_result *result, enum reason reason);
void result_fail_with(struct snapshot_result *result, enum reason reason, const char *detail, ...)
    __attribute__((format(printf, 3, 4)));
void result_fail_at(struct snapshot_result *result, enum reason reason, int error, const char *root,
                    const char *path);

/* Names the limit on files if `file_count` is beyond it, and else that on their size. */
void result_fail_for_size(struct snapshot_result *result, size_t file_count, const char *place);

void result_log(const struct snapshot_result *result, struct log_writer *log);

/* Starts *record, as docs/log.md describes it. */
void result_describe(const struct snapshot_result *result, struct record *record);
