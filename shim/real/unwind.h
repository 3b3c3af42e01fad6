/* Call stacks, by libunwind where that is safe and by libgcc otherwise. */
#pragma once

#include <stddef.h>

/* Fills `addresses` with this thread's return addresses, innermost first, and gives their count. */
size_t unwind_stack(const void **addresses, size_t capacity);
