/* Tells a variant from a changed input. A miss is compared with the nearest stored request, which
 * may be one that the same run compiled: then nothing changed, and the run simply needs both. */
#pragma once

#include "common/base/intern.h"
#include "tools/logs/event.h"

/* The sources and names that each run has stored so far. Zeroed, it is empty. */
struct variants {
    struct intern compiled;
};

/* Call it for each event in turn. Gives whether the event missed for a difference from a program
 * that its run had stored. */
bool variants_note(struct variants *variants, const char *run, const struct event *event);

void variants_release(struct variants *variants);
