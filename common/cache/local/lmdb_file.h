/* A small LMDB environment in one file, with a checksum, open for one transaction.
 *
 * LMDB trusts its pages, so it works only on a private copy whose checksum was verified, and a
 * commit writes that copy back. The checksum is the XXH3-128 of the file, computed with its own 16
 * bytes zeroed. It lies at offset 1024, an unused part of the first meta page. Readers take no
 * lock. A reader that overlaps a writer, or follows a killed one, finds the checksum wrong. A
 * thread may have only one of these open at a time. */
#pragma once

#include "common/cache/local/disk.h"

struct lmdb_file {
    struct disk_file file;
    struct buffer content;
    struct MDB_env *environment;
    struct MDB_txn *transaction;
    unsigned database;
};

/* REASON_NOT_CACHED when there is no file, REASON_CORRUPT_INDEX when it cannot be trusted.
 * Whatever this or lmdb_file_lock gives, the caller calls lmdb_file_close. */
enum reason lmdb_file_read(struct lmdb_file *db, const char *path);

/* Like lmdb_file_read, but retries for a moment, since a write in progress looks like damage. */
enum reason lmdb_file_read_settled(struct lmdb_file *db, const char *path);

/* Takes the writer's lock, creating the file if need be. A damaged file is copied to PATH.damaged
 * and then emptied. */
enum reason lmdb_file_lock(struct lmdb_file *db, const char *path, unsigned wait_ms);

/* After lmdb_file_lock: whether the file was empty, absent or damaged. */
bool lmdb_file_is_new(const struct lmdb_file *db);

/* After lmdb_file_lock: drops the transaction and all records. Only a commit changes the file. */
void lmdb_file_empty(struct lmdb_file *db);

/* After lmdb_file_lock: starts the transaction, with room to change every record and to add
 * `record_count` small ones. */
enum reason lmdb_file_begin(struct lmdb_file *db, size_t record_count);

/* The value is valid until the next change or the close. It has NULL data when absent. */
struct view lmdb_file_get(const struct lmdb_file *db, struct view key);

size_t lmdb_file_count(const struct lmdb_file *db);

/* Calls `visit` for each record, in the order of the keys. */
enum reason lmdb_file_each(const struct lmdb_file *db,
                           void (*visit)(void *context, struct view key, struct view value),
                           void *context);

enum reason lmdb_file_put(struct lmdb_file *db, struct view key, struct view value);
enum reason lmdb_file_remove(struct lmdb_file *db, struct view key);

/* Writes the changes and the new checksum. The lock stays until the close. */
enum reason lmdb_file_commit(struct lmdb_file *db);

/* Drops what was not committed. */
void lmdb_file_close(struct lmdb_file *db);
