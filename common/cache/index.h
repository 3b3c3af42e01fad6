/* A shard's index, as shard.h describes it. */
#pragma once

#include "common/cache/shard.h"

/* A kind that is too long is cut. */
struct store_record index_record(struct digest key, const struct stat *file, const char *kind);

/* Takes no lock. REASON_NOT_CACHED only when an intact index lacks the key. */
enum reason index_find(const struct shard *shard, struct digest key, struct store_record *record);

struct index_records {
    struct store_record *items; /* The caller frees them, after a failure too. */
    size_t count;
    bool failed;
};

/* These fill zeroed *records, in the order of the keys, and take no lock. index_list reads the
 * entry files' heads only if the index is of no use. */
enum reason index_list(const struct shard *shard, struct index_records *records);
enum reason index_list_files(const struct shard *shard, struct index_records *records);
enum reason index_list_table(const struct table *table, struct index_records *records);

/* Starts a change, first rebuilding a lost or damaged index. The caller calls table_close. */
enum reason index_begin(const struct shard *shard, struct table *table, unsigned wait_ms);

enum reason index_put(struct table *table, const struct store_record *record);

/* Makes the records agree with the folder's file names. Adds the differences to *count. */
enum reason index_reconcile(const struct shard *shard, struct table *table, uint64_t *count);

/* Ends the change, and brings the ledger up to date. An index left empty is removed. */
enum reason index_commit(const struct shard *shard, struct table *table);

/* Whether `name` is that of an entry file, and for which key. */
bool index_key_of_name(const char *name, struct digest *key);
