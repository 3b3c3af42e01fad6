/* A claim on this machine: the lock on ROOT/claims/KEY. It belongs to the open file, so it works
 * among threads and across PID namespaces, and ends with a killed holder. A holder that finishes
 * unlinks the file. The modification time is its last sign of life.
 *
 * The file holds a token that names the claim to the remote, then the holder's cpu_set_t. */
#pragma once

#include "common/base/digest.h"
#include "common/cache/disk.h"

struct claim_file {
    struct buffer path;
    struct disk_file file;
    struct digest token; /* A killed holder's successor inherits it. */
    _Atomic bool is_held;
    struct claim_file *next;
};

enum claim_file_state {
    CLAIM_FILE_UNAVAILABLE,
    CLAIM_FILE_HELD,
    CLAIM_FILE_BUSY,
    CLAIM_FILE_FINISHED,
    CLAIM_FILE_SILENT
};

/* Without `may_create`, false if no one has the claim. Call claim_file_close either way. */
bool claim_file_open(struct claim_file *claim, const char *root, struct digest key,
                     bool may_create);
void claim_file_close(struct claim_file *claim);

/* Takes the claim if it is free. Never waits. */
enum claim_file_state claim_file_try(struct claim_file *claim, uint64_t silence_limit_ns);

bool claim_file_is_held_by_this_process(const struct claim_file *claim);

/* Uses no descriptor, so any thread may call it. */
void claim_file_show_life(const struct claim_file *claim);

/* How many claims are held by processes that may run on a core of this one. */
unsigned claim_file_count_rivals(const char *root);

/* Removes the files that killed holders left long ago, and gives their number. */
uint64_t claim_file_sweep(const char *root);
