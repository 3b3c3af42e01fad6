#pragma once

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; older kernels refuse it. */
#endif

/* Fresh pages cost less when asked for together than fault by fault. */
static inline void pages_prefault(uint8_t *data, size_t size)
{
    size_t before = (uintptr_t)data % (size_t)getpagesize();
    madvise(data - before, before + size, MADV_POPULATE_WRITE);
}
