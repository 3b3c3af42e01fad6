/* Keeps exit() from tearing a compiler library down while another thread is inside it, which
 * would abort the process. */
#pragma once

/* Until exit_hold_end, an exit on another thread waits, within a limit, before it reaches the
 * destructors of the library `handle`. One library can be held. */
void exit_hold_begin(void *handle);
void exit_hold_end(void);
