/* Options on a command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether **next is the option `name`, as "NAME VALUE" or "NAME=VALUE", or as "-j2" for a single
 * letter. If so, steps over it and sets *value, to "" where it is missing. The list ends with NULL.
 */
bool options_take_value(char ***next, const char *name, const char **value);

/* Whether **next is `name`. If so, steps over it and sets *flag. */
bool options_take_flag(char ***next, const char *name, bool *flag);

/* These give an exit code, after a message that names `option`. */
int options_parse_duration(const char *option, const char *text, uint64_t *duration_ns);
int options_parse_size(const char *option, const char *text, uint64_t *size_bytes);
