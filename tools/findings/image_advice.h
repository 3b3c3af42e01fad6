/* The parts of a finding that speak of one image. */
#pragma once

#include "common/image/advice.h"
#include "tools/findings/source.h"

/* Evidence: what the image holds, and why each entry that the GPU cannot use fails. */
void image_advice_add_entries(struct draft *draft, const struct image *image,
                              const struct select_target *target);

/* Values to paste: the setting that adds SASS for `sm`, for each build system. */
void image_advice_add_settings(struct draft *draft, const struct image *image, unsigned sm);
