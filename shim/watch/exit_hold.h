/* Keeps exit() from tearing a compiler library down while another thread is inside it, which
 * would abort the process. */
#pragma once

#include <stdbool.h>

/* Until exit_hold_end, exit() on another thread waits up to 30 s before it runs the destructors of
 * the library `handle`, which must be the same in every call. False, with nothing held, if another
 * thread is exiting already, so that a queue of compiles cannot keep it waiting. */
bool exit_hold_begin(void *handle);
void exit_hold_end(void);
