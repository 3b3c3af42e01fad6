/* The GPUs and the driver that a command is asked about. A zeroed set is empty. */
#pragma once

#include "common/image/select.h"

enum {
    TARGETS_MAX = 32
};

struct targets {
    unsigned sms[TARGETS_MAX];            /* Distinct, in the order given. */
    const char *amd_targets[TARGETS_MAX]; /* Such as "gfx90a", where the sm is 0; else NULL. */
    size_t count;
    unsigned driver_version; /* As cuDriverGetVersion counts; 0 accepts any PTX. */
};

/* The parser of --arch, with a `struct targets` as its target. Adds a list as people type it:
 * "sm_90", "SM_90a", "80,90", "8.0;9.0+PTX", "80-real", "RTX 4090", "gfx90a", "native". Suffixes
 * are dropped, since they describe code and not a GPU. */
int targets_parse_list(const char *name, const char *list, void *targets);

/* The parser of --driver. Reads a CUDA version ("13.0", "12", "13000") or a driver's own version
 * ("580", "550.54.15"). */
int targets_parse_driver(const char *name, const char *text, void *targets);

/* Adds this machine's GPUs, and its driver unless one is set. Gives NULL, or else why there are
 * none. Calls cuInit: see gpus_list. */
const char *targets_add_native(struct targets *targets);

/* Whether the entry was built for one of the targets. */
bool targets_contain(const struct targets *targets, const struct image_entry *entry);
bool targets_have_amd(const struct targets *targets);

struct select_target targets_get(const struct targets *targets, size_t index);

/* "sm_90", or "gfx90a". */
struct arch_text targets_name(const struct targets *targets, size_t index);
