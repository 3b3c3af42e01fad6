/* What the actions of `jitlens cache` print alike. */
#pragma once

#include "common/cache/store.h"

#include <cjson/cJSON.h>

/* An entry's kind, or "damaged" where that is not known. */
const char *output_kind_name(const char *kind);

/* "2 entries, 8.1 KiB", with no newline. */
void output_print_usage(struct store_usage usage);

/* "cannot ACTION FOLDER: cause (reason)". Returns EXIT_BAD_INPUT. */
int output_store_error(const char *action, const char *folder, enum reason reason);

/* These are false without memory, or when `object` is NULL. An integer stays exact where a double
 * would round, and each byte of a text that is not UTF-8 becomes U+FFFD. */
bool output_add_integer(cJSON *object, const char *name, uint64_t value);
bool output_add_text(cJSON *object, const char *name, const char *text);
bool output_add_usage(cJSON *object, struct store_usage usage);

/* Prints `root` if it is complete, else an error. Deletes it, and gives the exit code. */
int output_print_json(cJSON *root, bool is_complete);
