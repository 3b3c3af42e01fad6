/* Reports a problem with tensor maps, in the log and on stderr. */
#pragma once

#include "common/log/record.h"
#include "shim/api/api.h"

/* True the first time that this process passes `cause`, which is any text that identifies a
 * problem. Always false once 64 causes have been reported. */
bool problem_is_new(struct view cause);

/* Starts a `tensormap` record. */
void problem_begin(struct record *record, const char *name, const struct call *call,
                   CUresult result);

void problem_add_address(struct record *record, const char *name, uint64_t address);

/* Writes the record and prints the line. Releases both. */
void problem_tell(struct record *record, struct buffer *line);
