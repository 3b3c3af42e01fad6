/* What the restores and saves of snapshots came to, from their records in the logs. */
#pragma once

#include "tools/logs/json.h"

/* The restores, or the saves, of one snapshot. Its strings are names (see names.h), or NULL. */
struct snapshot_total {
    const char *action, *name, *arch;
    uint64_t count, failures;
    const char *tier;            /* Of the latest that had one. */
    const char *reason, *detail; /* Of the latest that failed. */
    uint64_t files, size_bytes, present_files, stored_bytes;
    uint64_t busy_files; /* Of the latest, since a later save takes what an earlier one left. */
    uint64_t elapsed_ns, longest_ns, arch_ns, waited_ns;
    struct cache_total {
        const char *name;
        uint64_t files, size_bytes;
    } * caches;
    size_t cache_count;
};

/* In the order of their first records. Zeroed, it is empty. */
struct snapshot_totals {
    struct snapshot_total *items;
    size_t count;
};

/* `record` is of the kind "snapshot". */
void snapshot_totals_add(struct snapshot_totals *totals, const cJSON *record);
void snapshot_totals_release(struct snapshot_totals *totals);

/* Whether a restore brought files of this cache, or found the snapshot's files in place. */
bool snapshot_totals_restored(const struct snapshot_totals *totals, const char *cache);

/* Whether a save ran, and none failed. */
bool snapshot_totals_up_to_date(const struct snapshot_totals *totals);

/* The name of the snapshot to which files of this cache were saved, or NULL. */
const char *snapshot_totals_saved(const struct snapshot_totals *totals, const char *cache);

/* "Restored" or "Saved", which snapshot_total_describe continues. */
const char *snapshot_total_label(const struct snapshot_total *total);
void snapshot_total_describe(const struct snapshot_total *total, struct buffer *out);

/* Adds the cause, its detail and the reason's name; nothing if there was no failure. */
void snapshot_total_describe_failure(const struct snapshot_total *total, struct buffer *out);

/* Adds the array "snapshots". */
void snapshot_totals_add_json(struct record *record, const struct snapshot_totals *totals);
