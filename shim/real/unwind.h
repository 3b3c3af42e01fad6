/* Walks the calling thread's stack without using the host's unwinder. */
#pragma once

#include <stddef.h>

/* Fills `addresses` with this thread's return addresses, innermost first, and returns their count.
 * The walk ends with the first frame whose code has no unwind tables. */
size_t unwind_stack(const void **addresses, size_t capacity);
