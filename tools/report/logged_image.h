/* What a log tells of a load's image and GPU, in the form that selection and advice take. */
#pragma once

#include "common/image/select.h"
#include "tools/report/process_log.h"

/* Its entries have a kind, an architecture and an ISA, and no bytes. Of a relocatable image it is
 * the container that fares worst. Free it with image_release. */
struct image logged_image(struct process_log *log, const struct event *load,
                          struct reading *reading);

/* `device` reads "sm_90". Anything else, NULL too, gives an `sm` of 0. */
struct select_target logged_target(const struct process_log *log, const char *device);
