/* Why an image does not run on a GPU, and what would make it. Only the entries' kind, arch and ISA
 * are read, so an image may be rebuilt from a log. Text is appended, without a full stop. */
#pragma once

#include "common/image/select.h"

/* Why the driver cannot use `entry`, such as "for a newer GPU"; NULL if it can. */
const char *advice_entry_fault(const struct image_entry *entry, const struct select_target *target);

/* "sm_80, compute_90": each distinct entry. */
void advice_add_holdings(struct buffer *out, const struct image *image);

/* "sm_70, sm_80: for another major architecture; sm_100: for a newer GPU". */
void advice_add_faults(struct buffer *out, const struct image *image,
                       const struct select_target *target);

/* The first CUDA release with this PTX, as cuDriverGetVersion counts; 0 if there is none. */
unsigned advice_toolkit_of_isa(struct isa_version isa);

/* The CUDA version of a Linux driver branch, such as 13000 for 580; 0 if it is older than 410. */
unsigned advice_toolkit_of_branch(unsigned branch);

/* "a driver of branch 580 or later", or "a driver for CUDA 13.9" where the branch is not known. */
void advice_add_driver_for(struct buffer *out, unsigned cuda_version);

/* For a load that gave the CUresult `result`: its cause, and the shortest fix. The second adds
 * nothing where none is known. */
void advice_add_cause(struct buffer *out, const struct image *image,
                      const struct select_target *target, int result);
void advice_add_fix(struct buffer *out, const struct image *image,
                    const struct select_target *target, int result);

/* The two halves of that fix. The first adds what can be done short of a rebuild, if anything, and
 * gives the words that join a rebuild to it, such as ", or "; NULL if a rebuild would fail alike.
 */
const char *advice_add_remedy(struct buffer *out, const struct image *image,
                              const struct select_target *target, int result);
bool advice_rebuild_helps(const struct image *image, const struct select_target *target);
