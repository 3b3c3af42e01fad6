/* Faults in the logs that a command reads. A zeroed list is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PROBLEMS_KEPT = 20
};

#define PROBLEM_IN_WHOLE_FILE UINT64_MAX

struct log_problem {
    const char *file, *message;
    uint64_t offset;
};

struct log_problems {
    struct log_problem first[PROBLEMS_KEPT];
    size_t count;        /* Includes those that were not kept. */
    bool has_unreadable; /* A whole file or folder was left out. */
};

/* Records a fault at an offset in a file. The first PROBLEMS_KEPT also go to stderr. */
void problems_add(struct log_problems *problems, const char *path, uint64_t offset,
                  const char *message);

/* Records a path that could not be read at all. */
void problems_add_unreadable(struct log_problems *problems, const char *path, const char *message);
