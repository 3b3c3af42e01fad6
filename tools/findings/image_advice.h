/* The parts of a finding that speak of one image. */
#pragma once

#include "common/image/advice.h"
#include "tools/findings/finder.h"

/* Evidence: what the image holds, and why each entry that the GPU cannot use fails. */
void image_advice_add_entries(struct draft *draft, const struct image *image,
                              const struct select_target *target);

/* Ends the remedy's sentence with "rebuild it with SASS for sm_90:" or the like, and adds the
 * values to paste. For an image of a package it first advises another build, and for a closed
 * library only that. */
void image_advice_add_rebuild(struct draft *draft, const struct origin *origin, bool is_loose,
                              const struct image *image, const struct select_target *target);

/* Whether a load's image may be no part of its owner's build, as a file is not. */
bool image_advice_is_loose(const struct event *load);
