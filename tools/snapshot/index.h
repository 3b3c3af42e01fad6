/* The index of a snapshot: its files, and the packs that hold their content.
 *
 * Content is cut into chunks, and a pack is an entry with the chunks of many files. Equal content
 * has equal chunks, and so is stored once. Two indexes merge to the same result in either order. */
#pragma once

#include "common/base/clock.h"
#include "common/base/digest.h"
#include "tools/base/keyed_rows.h"

#define SNAPSHOT_MAX_BYTES (UINT64_C(16) << 30)
#define NS_PER_DAY (86400 * NS_PER_S)

enum {
    SNAPSHOT_MAX_FILES = 200000,
    SNAPSHOT_UNUSED_DAYS = 30,
    CHUNK_BYTES = 8 << 20 /* Of every chunk but a file's last, and the most that a pack holds. */
};

/* A regular file or a symbolic link. Its strings are names (names.h), and times count from 1970. */
struct snapshot_file {
    const char *cache, *folder, *name;
    const char *target; /* Of a link; "" for a regular file. */
    uint32_t mode, folder_mode;
    uint64_t size_bytes;
    uint64_t modified_ns;
    uint64_t changed_ns; /* When this version appeared. Of two versions the later one is kept. */
    uint64_t used_ns;
    struct digest content;
};

struct file_list {
    struct snapshot_file *items; /* Sorted by cache, folder and name. */
    size_t count;
};

struct chunk {
    struct digest id;
    uint32_t size_bytes;
};

struct pack {
    struct digest key;
    struct chunk *chunks;
    size_t chunk_count;
    uint64_t size_bytes, stored_bytes; /* Before and after compression. */

    /* These are not stored. */
    uint64_t needed_bytes; /* As index_place_chunks counted. */
    unsigned tiers;        /* A bit for each tier whose index lists the pack. */
};

struct chunk_place {
    const struct pack *pack; /* NULL if no pack has the chunk. */
    uint32_t offset, size_bytes;
};

/* Zeroed, it is empty. */
struct snapshot_index {
    struct file_list files;
    struct pack *packs;
    size_t pack_count;
    struct keyed_rows places; /* By a chunk's id. */
};

void index_release(struct snapshot_index *index);

/* Adds all of `other` to `index`, and releases `other`. */
void index_merge(struct snapshot_index *index, struct snapshot_index *other);

/* Sorts the files after additions, and keeps the latest version of each. */
void index_settle_files(struct snapshot_index *index);

/* Chooses a pack for each chunk of the files, and drops the packs that are then of no use. Call it
 * after any change, and before index_place_of. */
void index_place_chunks(struct snapshot_index *index);

struct chunk_place index_place_of(const struct snapshot_index *index, struct digest chunk_id);

/* Whether some pack has each chunk of the file. */
bool index_has_content(const struct snapshot_index *index, const struct snapshot_file *file);

/* The size of all its packs, compressed. */
uint64_t index_stored_bytes(const struct snapshot_index *index);

/* A unit whose last use came before this has dropped out. The limit follows the snapshot's latest
 * use and not the clock, so that an old seed keeps working. */
uint64_t index_unused_before_ns(const struct snapshot_index *index);

/* Whether at least half of what a restore would fetch with this pack is needed. */
static inline bool pack_is_well_used(const struct pack *pack)
{
    return pack->needed_bytes * 2 >= pack->size_bytes;
}

size_t file_chunk_count(const struct snapshot_file *file);
struct chunk file_chunk(const struct snapshot_file *file, size_t number);

void files_sort(struct file_list *files);

/* The file with the same path as `like`, or NULL. */
struct snapshot_file *files_find(struct file_list files, const struct snapshot_file *like);

/* These take a run of files off the front of *rest, and are false when it is empty. A unit is what
 * drops out together, since a framework may fail on a part of it: a folder's files, or one file of
 * the root. */
bool files_next_cache(struct file_list *rest, struct file_list *cache);
bool files_next_folder(struct file_list *rest, struct file_list *folder);
bool files_next_unit(struct file_list *rest, struct file_list *unit);

/* Whether the files of this folder are valid only together: see caches_binds_folder. */
bool files_are_bound(struct file_list folder);

uint64_t files_last_use_ns(struct file_list files);
uint64_t files_last_change_ns(struct file_list files);
uint64_t files_size_bytes(struct file_list files);

/* Whether a file on disk is the version that a snapshot has, as far as stat can tell. */
bool file_matches(const struct snapshot_file *saved, const struct snapshot_file *found);
