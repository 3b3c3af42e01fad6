/* How far the process is from its resource limits. We do not know what the application's call will
 * need, so we take optional threads, descriptors and memory only far from every limit. Limits are
 * read and not tried out, since a trial could take the last resource from another thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How many more threads the limits on tasks and on address space allow; at most `enough`. */
unsigned headroom_threads(unsigned enough);

/* Whether we may hold one more of these while the application's call runs. */
bool headroom_for_thread(void);
bool headroom_for_descriptor(void);
bool headroom_for_memory(uint64_t size_bytes);
