/* A fast way to cJSON's tree, for the plain form of JSON in which nearly all records are written:
 * no blanks, no escapes, only ASCII, and no numbers but short whole ones. */
#pragma once

#include "common/base/view.h"

#include <cjson/cJSON.h>

/* NULL for any other line, whether it is JSON or not. The tree is built in `space`, which is
 * aligned as by malloc. */
const cJSON *json_plain_parse(struct view line, uint8_t *space, size_t space_bytes);
