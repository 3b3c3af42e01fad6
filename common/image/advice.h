/* Explains why an image does not run on a GPU, and how to fix that. The image may be
 * reconstructed from a log, though only its real bytes tell that SASS is too new for a driver. The
 * advice_add_ functions append text without a full stop. */
#pragma once

#include "common/image/select.h"

/* "sm_80, compute_90": each distinct entry. */
void advice_add_holdings(struct buffer *out, const struct image *image);

/* "sm_70, sm_80: for another major architecture; sm_100: for a newer GPU". */
void advice_add_faults(struct buffer *out, const struct image *image,
                       const struct select_target *target);

/* The CUDA version of a Linux driver branch, such as 13000 for 580; 0 if it is not known. */
unsigned advice_toolkit_of_branch(unsigned branch);

/* Why the verdict is VERDICT_UNKNOWN. */
void advice_add_doubt(struct buffer *out, enum doubt doubt);

/* Where driver_age_needed_by_gpu says that no code at all can run. */
void advice_add_gpu_too_new(struct buffer *cause, struct buffer *fix,
                            const struct select_target *target);

/* For a load that failed with the CUresult `result`, these add the cause and the shortest fix.
 * advice_add_fix adds nothing if no fix is known. */
void advice_add_cause(struct buffer *out, const struct image *image,
                      const struct select_target *target, int result);
void advice_add_fix(struct buffer *out, const struct image *image,
                    const struct select_target *target, int result);

/* Adds the part of the fix that needs no rebuild, if there is one. Gives the words with which the
 * caller may join advice to rebuild, such as ", or "; NULL if a rebuild would fail in the same way.
 */
const char *advice_add_remedy(struct buffer *out, const struct image *image,
                              const struct select_target *target, int result);

/* Whether the image lacks SASS for the GPU and driver, so that a rebuild would change something. */
bool advice_rebuild_helps(const struct image *image, const struct select_target *target);
