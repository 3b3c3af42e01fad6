/* Replaces the file functions that LMDB calls; common/CMakeLists.txt renames its imports. These
 * read, "map" and write a buffer, so nothing that happens to the file can crash LMDB. */
#pragma once

#include "common/base/buffer.h"

/* Sets the buffer for this thread's LMDB calls, from mdb_env_open to mdb_env_close. It grows only
 * within its capacity, so it never moves. LMDB's open returns `fd`, but nothing is done to it. */
void lmdb_lend(int fd, struct buffer *content);
