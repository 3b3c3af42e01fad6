/* Writes a file for the user. The new file replaces an old one only when it is complete. Without
 * --force, the old one must be empty or an earlier output of the same kind. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* How an earlier output of the same command is recognised. */
struct output_kind {
    const char *name;  /* Such as "a seed". */
    const char *start; /* Its first bytes. With NULL, no file is of this kind. */
    const char *mark;  /* Text within its first kilobyte, or NULL. */
    /* The tool chose the path, so a link, pipe or device there must not be written through. */
    bool is_named_by_tool;
};

struct output_file {
    FILE *stream;
    char *target;    /* With links resolved. */
    char *temporary; /* NULL for a pipe, device or descriptor, which is written directly. */
    bool replaces;
};

/* False, with errno and nothing to close, on failure. A file of another kind gives EEXIST. */
bool output_file_open(struct output_file *file, const char *path, const struct output_kind *kind,
                      bool force);

/* Puts the file in place if `keep`, or else discards it. False, with errno, if it was to be kept
 * and could not be written. */
bool output_file_close(struct output_file *file, bool keep);

/* Prints why output_file_open or output_file_close has just failed. Returns EXIT_BAD_INPUT. */
int output_file_error(const char *path, const struct output_kind *kind);

/* Whether the path is a name for standard output, on which nothing else may then be printed. */
bool output_file_is_stdout(const char *path);
