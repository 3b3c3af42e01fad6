/* The tool exits when memory runs out, so its code never checks an allocation.
 *
 * tools/CMakeLists.txt has the linker send malloc and its relatives to memory.c. That also covers
 * common/ within the tool: there, ARRAY_PUSH never gives NULL and a buffer never fails. */
#pragma once

/* Prints a message and exits. For allocations that the C library makes for us. */
_Noreturn void memory_ran_out(void);

/* Sets the code of that exit, which is 2 at first. */
void memory_set_exit_code(int exit_code);
