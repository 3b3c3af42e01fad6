/* File names that stay out of the key, within a compiler's messages and text outputs. A name that
 * cannot occur by chance, such as a temporary file's, is stored as a placeholder, and a hit puts
 * the present name in its place. */
#pragma once

#include "shim/programs/program.h"

#define NVCC_TEMPORARY_PREFIX "tmpxft_"

/* Such as /tmp/tmpxft_00002b39_00000000-6_a.ptx. Its steps name theirs in the same way. */
bool file_names_is_temporary_of_nvcc(const char *path);

/* Whether the name of a command's file is replaced. */
bool file_names_is_replaced(const char *path);

/* Each appends the converted text to *out. */
void file_names_hide(const struct program *program, struct view text, struct buffer *out);
void file_names_fill_in(const struct program *program, struct view stored, struct buffer *out);
