/* The event of a compiler program, in the log that all those of a run share. */
#pragma once

#include "shim/programs/program.h"

/* Starts the clock, and names the event to the programs that this one starts. */
void program_log_begin(struct program *program);

/* Precedes a real compile, so that one which is killed leaves a record. */
void program_log_pending(struct program *program);

/* Logs and counts the event. `result` is the exit code, or 128 plus the number of a signal. */
void program_log_end(struct program *program, int result);
