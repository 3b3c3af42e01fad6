/* A command line, made fit for a log that people pass around. */
#pragma once

#include "common/log/record.h"

/* Adds `argv` from arguments that each end in NUL. Obvious secrets become "***": the values of
 * options and variables named like one, and the credentials in a URL. Past 64 arguments, or 256
 * bytes of one, "..." stands for the rest. */
void arguments_record(struct record *record, struct view command_line);
