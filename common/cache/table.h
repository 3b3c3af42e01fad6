/* A small LMDB environment in one file, with a checksum, open for one transaction.
 *
 * LMDB trusts its pages, so it reads and changes only a private copy whose checksum was verified,
 * and a commit writes that copy back. The checksum is the XXH3-128 of the file with its own place
 * zeroed: 16 bytes at offset 1024, in the unused part of the first meta page. Readers take no lock;
 * one that overlaps a writer finds the checksum wrong, as does everyone after a writer was killed.
 * A thread uses one table at a time. */
#pragma once

#include "common/cache/disk.h"

struct table {
    struct disk_file file;
    struct buffer content;
    struct MDB_env *environment;
    struct MDB_txn *transaction;
    unsigned database;
};

/* REASON_NOT_CACHED when there is no file, REASON_CORRUPT_INDEX when it cannot be trusted.
 * Whatever this or table_lock gives, the caller calls table_close. */
enum reason table_read(struct table *table, const char *path);

/* Like table_read, but waits a little for a writer at work, which looks like damage. */
enum reason table_read_settled(struct table *table, const char *path);

/* Takes the writer's lock, creating the file if need be. A damaged table is copied to
 * PATH.damaged, and starts again as a new one. */
enum reason table_lock(struct table *table, const char *path, unsigned wait_ms);

/* After table_lock: whether the table starts with nothing. */
bool table_is_new(const struct table *table);

/* After table_lock: drops the transaction and all records. Only a commit changes the file. */
void table_empty(struct table *table);

/* After table_lock: starts the transaction, with room to change every record and to add so many
 * small ones. */
enum reason table_begin(struct table *table, size_t record_count);

/* The value is valid until the next change or the close. It has NULL data when absent. */
struct view table_get(const struct table *table, struct view key);

size_t table_count(const struct table *table);

/* Calls `visit` for each record, in the order of the keys. */
enum reason table_each(const struct table *table,
                       void (*visit)(void *context, struct view key, struct view value),
                       void *context);

enum reason table_put(struct table *table, struct view key, struct view value);
enum reason table_remove(struct table *table, struct view key);

/* Writes the changes and the new checksum. The lock stays until the close. */
enum reason table_commit(struct table *table);

/* Drops what was not committed. */
void table_close(struct table *table);
