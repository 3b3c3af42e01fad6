/* The "summary" and "problems" of the JSON report. */
#pragma once

#include "common/log/record.h"
#include "tools/report/summary.h"

void summary_json_add(struct record *record, const struct summary *summary,
                      const struct reading *reading);

/* Adds the tally's members to the open object. */
void summary_json_add_tally(struct record *record, const struct tally *tally);

/* Adds a string, or null for NULL. */
void json_add_nullable(struct record *record, const char *name, const char *value);
