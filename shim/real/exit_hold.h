/* Keeps exit() from tearing a compiler library down while another thread is inside it, which
 * would abort the process. */
#pragma once

#include <stdbool.h>

/* Until exit_hold_end, an exit on another thread waits, within a limit, before it reaches the
 * destructors of the library `handle`. One library can be held. False, with nothing held, once
 * another thread has begun to exit: a queue of compiles must not keep it waiting. */
bool exit_hold_begin(void *handle);
void exit_hold_end(void);
