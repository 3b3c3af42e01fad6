/* The GPUs and the driver that a command is asked about. A zeroed set is empty. */
#pragma once

#include "common/image/select.h"

enum {
    TARGETS_MAX = 32
};

struct targets {
    unsigned sms[TARGETS_MAX]; /* Distinct, in the order given. */
    size_t count;
    unsigned driver_version; /* As cuDriverGetVersion counts; 0 accepts any PTX. */
};

/* Adds a list as people type it: "sm_90", "SM_90a", "80,90", "8.0;9.0+PTX", "80-real", "native".
 * Suffixes are dropped: a GPU has none. Gives an exit code, after a message. */
int targets_add_list(struct targets *targets, const char *list);

/* Reads a CUDA version ("13.0", "12", "13000") or a driver's own ("580", "550.54.15"). Gives an
 * exit code, after a message. */
int targets_set_driver(struct targets *targets, const char *text);

/* Adds this machine's GPUs, and its driver unless one is set. False, with the cause added to
 * *problem, if there are none. Calls cuInit: see gpus_list. */
bool targets_add_native(struct targets *targets, struct buffer *problem);

bool targets_contain(const struct targets *targets, unsigned sm);
struct select_target targets_get(const struct targets *targets, size_t index);

/* "sm_90". */
struct arch_text targets_name(const struct targets *targets, size_t index);
