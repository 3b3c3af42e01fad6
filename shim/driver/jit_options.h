/* The CUjit_option lists that the driver's load and link functions take. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/reason.h"

#include <cuda.h>

/* As the caller passed them. The driver writes its outputs into `values`. */
struct jit_options {
    unsigned count;
    CUjit_option *names;
    void **values;
};

/* Appends the compiler flags that the driver derives from these options, in its own spelling and
 * order. Returns REASON_UNKNOWN_OPTION for an option whose effect we cannot reproduce. */
enum reason jit_options_spell(const struct jit_options *options, unsigned sm, struct buffer *text);

/* The place in `values` of the first option with this name, or NULL. */
void **jit_options_slot(const struct jit_options *options, unsigned name);

/* The 32-bit value of an option; false if it is absent. Of repeated options the first counts. */
bool jit_options_number(const struct jit_options *options, CUjit_option name, uint32_t *number);

/* Whether the caller will read the info log, and whether it asked for a verbose one. */
bool jit_options_want_log(const struct jit_options *options);
bool jit_options_want_verbose_log(const struct jit_options *options);

/* The sizes of the log buffers. The driver overwrites them with the lengths of the logs. */
struct jit_inputs {
    uint32_t info_log_bytes;
    uint32_t error_log_bytes;
};

struct jit_inputs jit_options_save(const struct jit_options *options);

/* Puts the saved sizes back, so that the options can be passed to the driver again. */
void jit_options_restore(const struct jit_options *options, struct jit_inputs inputs);

/* Fills the wall time and the info log as the driver does after a compile. */
void jit_options_report_compile(const struct jit_options *options, struct jit_inputs inputs,
                                uint64_t compile_ns, struct view info_log);
