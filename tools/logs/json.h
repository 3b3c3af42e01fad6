/* The records of a log as trees of cJSON. Every function accepts NULL as an object. */
#pragma once

#include "common/log/record.h"

#include <cjson/cJSON.h>

/* The object that `line` holds, or NULL unless it is JSON in UTF-8. The tree lives in *arena until
 * that is used again; never call cJSON_Delete on it. For one thread only. */
const cJSON *json_parse(struct view line, struct buffer *arena);

/* These give a member of `object`; or NULL, 0 or false if it is absent or of another type. */
const cJSON *json_item(const cJSON *object, const char *name);
const char *json_string(const cJSON *object, const char *name);
uint64_t json_u64(const cJSON *object, const char *name);
bool json_is_true(const cJSON *object, const char *name);

/* The first element of a member that is an array or an object, or NULL. */
const cJSON *json_first(const cJSON *object, const char *name);

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define JSON_FOR_EACH(item, object, name) \
    for (const cJSON *item = json_first(object, name); item; item = item->next)
// NOLINTEND(bugprone-macro-parentheses)

/* 0 unless `item` is a number that fits. */
uint64_t json_as_u64(const cJSON *item);

/* The index of a member's string among `names`, or `otherwise`. */
unsigned json_choice(const cJSON *object, const char *name, const char *const *names,
                     unsigned count, unsigned otherwise);

/* Writes `item` into `out`, under `name`, which is NULL for an element of an array. */
void json_copy(struct record *out, const char *name, const cJSON *item);
