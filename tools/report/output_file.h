/* A file that takes the place of an earlier one only when it is complete. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    char *target;    /* With links resolved. */
    char *temporary; /* NULL for a pipe or device, which is written directly. */
};

/* False, with errno and nothing to close, on failure. */
bool output_file_open(struct output_file *file, const char *path);

/* Puts the file in place if `keep`, or else discards it. False, with errno, if it was to be kept
 * and could not be written. */
bool output_file_close(struct output_file *file, bool keep);
