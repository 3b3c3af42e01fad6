/* Aligning memory, and getting its pages ahead of use. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; older kernels refuse it. */
#endif

/* How many bytes lie between `offset` and the next multiple of `alignment`. */
static inline size_t padding_to(size_t offset, size_t alignment)
{
    return (alignment - offset % alignment) % alignment;
}

/* One request for many pages is cheaper than a page fault for each. */
static inline void pages_prefault(uint8_t *data, size_t size)
{
    size_t before = (uintptr_t)data % (size_t)getpagesize();
    madvise(data - before, before + size, MADV_POPULATE_WRITE);
}
