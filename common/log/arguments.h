/* Writes the command line into the log without its secrets, since people pass logs around. */
#pragma once

#include "common/log/record.h"

/* Adds an array from arguments that each end in NUL. Obvious secrets become "***": the values of
 * options and variables named like one, and the credentials in a URL. Past 64 arguments, or 256
 * bytes of one, "..." stands for the rest. */
void arguments_record(struct record *record, const char *field, struct view command_line);
