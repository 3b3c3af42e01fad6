/* The "summary" and "problems" of the JSON report. */
#pragma once

#include "tools/cli/json_output.h"
#include "tools/summary/summary.h"

void summary_json_add(struct record *record, const struct summary *summary);

/* Adds the tally's members to the open object. */
void summary_json_add_tally(struct record *record, const struct tally *tally);
