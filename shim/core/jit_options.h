/* The CUjit_option lists of the driver's loaders. */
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

/* Appends the compiler options that the driver makes of those that can change the code, in its
 * spelling and order. REASON_UNKNOWN_OPTION for one whose effect we cannot reproduce. */
enum reason jit_options_spell(const struct jit_options *options, unsigned sm, struct buffer *text);

/* Where the first such option has its value, or NULL. */
void **jit_options_slot(const struct jit_options *options, unsigned name);

/* The 32-bit value of an option; false if it is absent. Of repeated options the first counts. */
bool jit_options_number(const struct jit_options *options, CUjit_option name, uint32_t *number);

/* Whether the caller will read the info log, and whether it asked for a verbose one. */
bool jit_options_want_log(const struct jit_options *options);
bool jit_options_want_verbose_log(const struct jit_options *options);

/* The values before the driver turns some into outputs. */
struct jit_inputs {
    uint32_t info_log_bytes;
    uint32_t error_log_bytes;
};

struct jit_inputs jit_options_save(const struct jit_options *options);

/* Makes the options fit for another call. */
void jit_options_restore(const struct jit_options *options, struct jit_inputs inputs);

/* Fills the wall time and the info log as the driver does after a compile. */
void jit_options_report_compile(const struct jit_options *options, struct jit_inputs inputs,
                                uint64_t compile_ns, struct view info_log);
