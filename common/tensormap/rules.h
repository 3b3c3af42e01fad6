/* The rules for the arguments of cuTensorMap*: those that cuda.h documents, and those that driver
 * 580 was seen to add on sm_90. Needs no driver. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    TENSORMAP_BYTES = 128,
    TENSORMAP_ALIGNMENT = 64,
    TENSORMAP_MAX_BREACHES = 8
};

enum tensormap_call {
    TENSORMAP_TILED,
    TENSORMAP_IM2COL,
    TENSORMAP_IM2COL_WIDE,
    TENSORMAP_REPLACE_ADDRESS
};

/* The arguments of one call, with cuda.h's enumerations as numbers. An argument that the call does
 * not take is 0. */
struct tensormap_request {
    enum tensormap_call call;
    unsigned device_sm, driver_version; /* 0 when unknown. */
    const void *map;
    const void *address;
    unsigned type, rank;
    const uint64_t *sizes, *strides;
    const uint32_t *box, *element_strides;
    const int *lower_corner, *upper_corner;
    unsigned channels, pixels;
    unsigned interleave, mode, swizzle, promotion, fill;
};

/* A rule that an argument breaks. */
struct tensormap_breach {
    char argument[32]; /* As cuda.h names it, such as "boxDim[1]". */
    char value[48];
    char rule[128]; /* Begins with "must". */
};

struct tensormap_breaches {
    struct tensormap_breach items[TENSORMAP_MAX_BREACHES];
    size_t count;
};

/* Finds the broken rules, up to TENSORMAP_MAX_BREACHES. It reads an array only if the array is not
 * NULL and the rank is valid. */
void tensormap_check(const struct tensormap_request *request, struct tensormap_breaches *found);

/* An error that is caused by the driver's state, such as a missing context, and not an argument. */
struct tensormap_state_error {
    uint64_t result;
    const char *cause, *remedy;
};

/* NULL unless `result` is such an error. */
const struct tensormap_state_error *tensormap_state_error_of(uint64_t result);

/* The largest power of two that divides `address`; 0 for 0. */
static inline uint64_t tensormap_alignment_of(uint64_t address)
{
    return address & -address;
}
