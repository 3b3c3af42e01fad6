/* The local store. Every call is safe among threads and processes and across fork, returns
 * within a deadline, and leaves no descriptor, lock or file mapping behind.
 *
 * The store runs inside other people's programs, so it keeps these rules:
 * - LMDB trusts its pages, and a flipped bit could crash the program. So LMDB walks only a verified
 *   private copy of an index (lmdb_file.h), and an entry is verified in private memory too.
 * - LMDB's own locks rely on PIDs, which containers repeat. So it runs with MDB_NOLOCK, and a
 *   writer takes an open-file-description lock on the index, with a deadline.
 * - The program may fork while a lock is held. So the holder unlocks explicitly, and the child
 *   does not keep the lock.
 * - The program may close any descriptor, or call exec. So a file is open for one operation, is
 *   close-on-exec, and is never 0, 1 or 2; LMDB opens none itself. A claim's descriptor lasts for a
 *   whole compile, and is checked before it is closed.
 * - A full disk raises SIGBUS in a mapping, and a size limit raises SIGXFSZ. So no file is written
 *   through a mapping, and the limit is checked first.
 *
 * tests/unit/test_store_campaign.c injects damage and kills at random. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"
#include "common/cache/entry/entry.h"
#include "common/config/config.h"

struct store;

/* The kind of an entry starts with this if the entry is bookkeeping and not a result. */
#define STORE_AUX_PREFIX "aux:"

static inline bool store_kind_is_aux(const char *kind)
{
    return view_starts_with(view_of_string(kind), view_of_string(STORE_AUX_PREFIX));
}

/* Touches no file. Borrows `config`. Under MODE_READONLY no later call writes anything. NULL when
 * memory runs out. */
struct store *store_open(const struct config *config);

/* If entries were added, it first evicts all that is due, however long that takes. */
void store_close(struct store *store);

/* The folder of this format version. */
const char *store_root(const struct store *store);

/* On success *entry is verified and the caller's to release. Else it is zeroed, and the reason is
 * REASON_NOT_CACHED or names what went wrong. */
enum reason store_get(struct store *store, struct digest key, struct entry *entry);

/* Counts a use of the entry without reading it. False if there is none. */
bool store_touch(struct store *store, struct digest key);

/* Whether JITLENS_MAX_SIZE leaves room for an entry of that size, and for what comes with it. */
bool store_limit_allows(const struct config *config, uint64_t size_bytes);

/* Whether a store_put of that size is likely to work. It creates the store if need be, and evicts
 * if the disk is full. */
enum reason store_make_room(struct store *store, uint64_t size_bytes);

/* The same for a small entry. Ask before compiling. */
enum reason store_check_writable(struct store *store);

/* Adds or replaces an entry. On a full disk it evicts to make room. If the store is over its limit
 * it evicts for only 2 ms, since a hit from the remote calls this too. */
enum reason store_put(struct store *store, struct digest key, const struct entry *entry);

/* If entries were added since the last call, evicts down to the size limit and cleans up a little.
 * It stops after about a tenth of a second, and a later call goes on. Call it after a compile. */
void store_evict(struct store *store);

enum store_outcome {
    STORE_HIT,
    STORE_MISS,
    STORE_BYPASS
};

/* Counts one request that was answered, for `jitlens cache stats`. Cheap enough for every hit. */
void store_count(struct store *store, enum store_outcome outcome, uint64_t saved_ns);

/* Counts why a request was not served, or its result not kept. */
void store_count_reason(struct store *store, enum reason reason);

/* Writes what this process has counted and not yet written, and evicts as store_evict does, but for
 * up to five seconds. Call it at exit. */
void store_flush(struct store *store);

enum {
    STORE_KIND_BYTES = 32
};

/* What the index knows of an entry. */
struct store_record {
    struct digest key;
    uint64_t size_bytes;
    uint64_t disk_bytes;         /* Its file, as du counts. */
    uint64_t last_use_us;        /* Since 1970. It may lag behind the file's time. */
    char kind[STORE_KIND_BYTES]; /* Empty for a file too damaged to tell. */
};

/* Calls `visit` for each entry, in the order of the keys, until it gives false. No lock is held
 * meanwhile, so it may use the store, and the entry may be gone by then. Writes nothing. A store
 * that does not exist is empty. */
enum reason store_for_each(struct store *store,
                           bool (*visit)(void *context, const struct store_record *record),
                           void *context);

/* Like store_get, but it does not count as a use and mends nothing. */
enum reason store_peek(struct store *store, struct digest key, struct entry *entry);

struct store_details {
    struct store_record record; /* With the true last use. */
    uint64_t compile_ns;
    char compiler[128]; /* These are cut to fit. */
    char label[256];
};

/* Reads only the head of the entry's file, and verifies nothing. */
enum reason store_describe(struct store *store, struct digest key, struct store_details *details);

struct store_usage {
    uint64_t entries;
    uint64_t size_bytes;
};

static inline void store_usage_add(struct store_usage *usage, const struct store_record *record)
{
    usage->entries++;
    usage->size_bytes += record->size_bytes;
}

/* How many of these entries, from the first, would fit a store of `limit_bytes` on disk. */
size_t store_count_fitting(struct store *store, const struct store_record *records, size_t count,
                           uint64_t limit_bytes);

struct store_kind {
    char name[STORE_KIND_BYTES]; /* Empty for files too damaged to tell. */
    struct store_usage usage;
};

struct store_stats {
    struct store_usage usage;
    uint64_t disk_bytes;      /* Of the whole store, as du counts. */
    struct store_kind *kinds; /* Sorted by name. The caller frees it, after a failure too. */
    size_t kind_count;
    uint64_t hits;
    uint64_t misses;
    uint64_t bypasses;
    uint64_t saved_ns;
    uint64_t reasons[REASON_COUNT];
};

/* Writes nothing. A store that does not exist is empty. */
enum reason store_read_stats(struct store *store, struct store_stats *stats);

/* Removes the entries and the statistics, and no file that the store did not make. Safe while
 * others use the store. It goes on past a failure, and gives the first. */
enum reason store_clear(struct store *store, struct store_usage *removed);

/* Sets the statistics to zero, and keeps the entries. Safe while others use the store. */
enum reason store_zero_stats(struct store *store);

/* Removes these entries, and adds those that it found to *removed. Safe while the store is used. */
enum reason store_remove(struct store *store, const struct store_record *records, size_t count,
                         struct store_usage *removed);

struct store_fault {
    struct digest key;
    enum reason reason;
};

/* Zero it first: the functions below add to it. */
struct store_health {
    struct store_usage intact;
    struct store_fault *faults; /* Entries that cannot be served. The caller frees them. */
    size_t fault_count;
    uint64_t damaged_indexes;
    uint64_t orphans; /* Files of dead writers, files without a record, records without a file. */
};

/* Cleans up the orphans of the whole store, and the damaged files that were set aside. On a full
 * disk it does what it can. */
enum reason store_sweep(struct store *store, struct store_health *health);

/* Reads and checks everything. Except under MODE_READONLY, it sets aside what is damaged, rebuilds
 * indexes and sweeps. */
enum reason store_verify(struct store *store, struct store_health *health);
