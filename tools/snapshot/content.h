/* Reads a file that a scan found, in the form in which a snapshot keeps it. Reading does not count
 * as a use of the file. A failure sets errno: EAGAIN if the file has changed since the scan, or
 * some process has it open for writing. */
#pragma once

#include "tools/snapshot/snapshot.h"

/* Replaces the content of *chunk by the chunk of that number. */
bool content_read_chunk(const struct snapshot *snapshot, const struct snapshot_file *found,
                        size_t number, struct buffer *chunk);

/* Makes *saved a copy of *found, with the size and digest of its content. */
bool content_describe(const struct snapshot *snapshot, const struct snapshot_file *found,
                      struct snapshot_file *saved);
