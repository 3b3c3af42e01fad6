/* One line of a log as JSON. */
#pragma once

#include "common/base/buffer.h"

#include <cjson/cJSON.h>

/* The object that `line` holds, or NULL unless it is strict JSON in UTF-8. The tree lives in
 * *arena until the next parse; never call cJSON_Delete on it. For one thread only. */
const cJSON *json_line_parse(struct view line, struct buffer *arena);

/* NULL if there is no such member, or no object. */
const cJSON *json_item_in(const cJSON *object, const char *name);

/* The first element of that member, or NULL. */
const cJSON *json_first_in(const cJSON *object, const char *name);

/* NULL unless `object` has such a member and it is a string. */
const char *json_string_in(const cJSON *object, const char *name);

/* 0 unless `item` is a number that fits. */
uint64_t json_u64(const cJSON *item);

/* A member as it was written, so that it can be copied without a tree and without rounding. */
struct json_member {
    struct view name; /* Without its quotes. */
    struct view text; /* "name":value */
};

/* Takes the next member off *rest, which starts as a line that json_line_parse accepted. */
bool json_next_member(struct view *rest, struct json_member *member);
