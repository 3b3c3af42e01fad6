/* What LMDB gets when it asks the C library for its file; the build renames those calls.
 *
 * It reads, "maps" and writes a buffer and never the file, so nothing that happens to the file can
 * fault or change under it. */
#pragma once

#include "common/base/buffer.h"

/* Sets what this thread's LMDB calls work on, from mdb_env_open to mdb_env_close. The content
 * grows only within its capacity, so it never moves. LMDB takes `fd` for its own, to no effect. */
void lmdb_lend(int fd, struct buffer *content);
