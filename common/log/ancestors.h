/* This process and those that started it, as /proc shows them. */
#pragma once

#include "common/base/buffer.h"

struct process {
    uint64_t pid;
    uint64_t parent;
    uint64_t start_ticks;
};

/* The topmost ancestor that started with our library preloaded, or else this process. False
 * without /proc. */
bool ancestors_find_top(struct process *top);

/* Sets *path to the executable of a process, or of this one for a `pid` of 0. Empty if unknown. */
void ancestors_executable(uint64_t pid, struct buffer *path);

/* The same for the nearest ancestor that is no shell: the program that asked for this one. */
void ancestors_asking_executable(struct buffer *path);

/* Puts /proc/PID/NAME into *scratch. What cannot be read is empty, and a long file is cut. */
struct view ancestors_read(uint64_t pid, const char *name, struct buffer *scratch);
