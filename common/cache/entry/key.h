/* Builds a cache key from tagged fields, so that no two lists of fields give the same bytes. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"

struct key {
    struct buffer fields;
};

/* `scheme` names the kind of result and the version of its key, such as "ptx 1". Change the
 * version whenever the same fields could stand for a different result. The thread's floating-point
 * modes and decimal point enter every key. */
void key_init(struct key *key, const char *scheme);

void key_add(struct key *key, const char *tag, struct view value);

/* As key_add. If the caller has the digest of `value`, passing it saves hashing; else pass NULL. */
void key_add_digested(struct key *key, const char *tag, struct view value,
                      const struct digest *digest);

void key_add_number(struct key *key, const char *tag, uint64_t value);

/* NULL differs from the empty string. */
void key_add_string(struct key *key, const char *tag, const char *value);

/* Releases the builder. False when memory ran out. */
bool key_finish(struct key *key, struct digest *digest);
