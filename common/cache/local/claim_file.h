/* A claim is the right to compile a key, and on this machine it is the lock on ROOT/claims/KEY. The
 * lock belongs to the open file, so it works among threads and across PID namespaces, and ends when
 * its holder is killed. A holder updates the file's modification time as a heartbeat, and unlinks
 * the file when it is done.
 *
 * The file holds the token of the claim's lease on the remote, then the holder's cpu_set_t. */
#pragma once

#include "common/base/digest.h"
#include "common/cache/local/disk.h"

struct claim_file {
    struct buffer path;
    struct disk_file file;
    struct digest token; /* The next holder inherits it if this one is killed. */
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

/* The heartbeat. It uses no descriptor, so any thread may call it. */
void claim_file_show_life(const struct claim_file *claim);

/* How many claims are held by processes that may run on a core of this one. */
unsigned claim_file_count_rivals(const char *root);

/* Removes the files that killed holders left long ago, and gives their number. */
uint64_t claim_file_sweep(const char *root);
