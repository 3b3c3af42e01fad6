/* Whether an entry is too new for a driver in another way than by its PTX version. */
#pragma once

#include "common/image/select.h"

/* The first CUDA version whose driver loads `entry`, if that is after `driver_version`; else 0, as
 * for a `driver_version` of 0. Under a driver before CUDA 13 it may unpack SASS. */
unsigned driver_age_needed(const struct image_entry *entry, unsigned driver_version);

/* As select_entry. If the choice is too new for the driver, the verdict is VERDICT_NO_BINARY, the
 * result is LOAD_RESULT_INVALID_IMAGE, and the entry is that choice. */
struct selection driver_age_select(const struct image *image, const struct select_target *target);

/* The CUDA version that the driver needs to run the target's GPU at all; 0 if it is new enough.
 * While it is not, driver_age_select gives VERDICT_NO_BINARY for every image. */
unsigned driver_age_needed_by_gpu(const struct select_target *target);
