/* What the actions of `jitlens cache` print alike. */
#pragma once

#include "common/cache/local/store.h"
#include "tools/cli/json_output.h"

/* An entry's kind, or "damaged" where that is not known. */
const char *output_kind_name(const char *kind);

/* "2 entries, 8.1 KiB", with no newline. */
void output_print_usage(FILE *out, struct store_usage usage);

/* Says why the key file cannot be used. Returns EXIT_BAD_INPUT. */
int output_key_file_error(const struct config *config, enum reason reason);

/* Adds an object with "entries" and "bytes". With no name, adds those to the open object. */
void output_add_usage(struct record *json, const char *name, struct store_usage usage);
