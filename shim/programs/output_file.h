/* Writes an output in a compiler's place, so that it appears whole or not at all. */
#pragma once

#include "common/base/buffer.h"

/* Start with a zeroed one. */
struct output_file {
    const char *path;
    struct buffer temporary; /* The path of the file that is to replace it; empty if none. */
    bool is_in_place;
};

/* False for a path that a compiler would write through, or fail on, rather than replace. */
bool output_file_can_be_replaced(const char *path);

/* Borrows `path`. Unless `as_new_file`, a file that exists keeps its mode. Call output_file_finish
 * whether it succeeds or not. */
bool output_file_prepare(struct output_file *file, const char *path, struct view content,
                         bool as_new_file);

/* Puts the file in place if `keep`, and else takes back what was written. False unless it is kept.
 */
bool output_file_finish(struct output_file *file, bool keep);
