/* A request as a list of parts, and what differs between two. Private to miss.c.
 *
 * A part is its kind in 32 bits, the digest of its content, and its label as a sized field. */
#pragma once

#include "common/cache/miss.h"

/* The kind of the part that miss_add_build adds. Comparisons skip it. */
#define MISS_PART_BUILD MISS_OTHER

struct miss_part {
    enum miss_cause kind;
    struct view digest;
    struct view label;
};

/* False at the end of the list, and at damage. */
bool miss_parts_next(struct cursor *parts, struct miss_part *part);

/* The first part of a kind, or else one with an empty digest and label. */
struct miss_part miss_parts_first(struct view parts, enum miss_cause kind);

struct miss_difference {
    size_t count;
    enum miss_cause cause; /* Of the first difference. */
    struct buffer detail;  /* Describes the first few. The caller releases it. */
};

struct miss_difference miss_parts_compare(struct view before, const struct miss_request *request);

const char *miss_change_name(enum miss_change change);
