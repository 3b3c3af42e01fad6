/* A shard's index: an LMDB file with a record for each entry. shard.h describes the records. */
#pragma once

#include "common/cache/local/shard.h"

/* The record for an entry's file. A kind that is too long is cut. */
struct store_record index_record(struct digest key, const struct stat *file, const char *kind);

/* Takes no lock. REASON_NOT_CACHED only when an intact index lacks the key. */
enum reason index_find(const struct shard *shard, struct digest key, struct store_record *record);

struct index_records {
    struct store_record *items; /* The caller frees them, after a failure too. */
    size_t count;
    bool failed;
};

/* These fill zeroed *records in the order of the keys, without a lock: from the index (or the
 * files, if it is damaged), from the entry files, and from an index that is open. */
enum reason index_list(const struct shard *shard, struct index_records *records);
enum reason index_list_files(const struct shard *shard, struct index_records *records);
enum reason index_list_open(const struct lmdb_file *index, struct index_records *records);

/* Starts a change, first rebuilding a lost or damaged index. The caller calls lmdb_file_close. */
enum reason index_begin(const struct shard *shard, struct lmdb_file *index, unsigned wait_ms);

enum reason index_put(struct lmdb_file *index, const struct store_record *record);

/* Makes the records agree with the folder's file names. Adds the differences to *count. */
enum reason index_reconcile(const struct shard *shard, struct lmdb_file *index, uint64_t *count);

/* Ends the change, and records the shard's new size. A shard left empty is removed. */
enum reason index_commit(const struct shard *shard, struct lmdb_file *index);

/* For the lock's holder: removes the index, and the folder too if nothing else is in it. */
void index_discard(const struct shard *shard);

/* An upper bound on the size of an index with that many records. */
uint64_t index_most_bytes(uint64_t record_count);

/* Whether `name` is that of an entry file, and for which key. */
bool index_key_of_name(const char *name, struct digest *key);
