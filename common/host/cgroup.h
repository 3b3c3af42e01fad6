/* The limits that control groups, of version 1 or 2, put on a process. */
#pragma once

#include <stdint.h>

#define CGROUP_NO_LIMIT UINT64_MAX

struct cgroups {
    const char *membership; /* The file that lists the process's groups. */
    const char *root;       /* Where the groups are mounted. */
};

#define CGROUPS_OWN ((struct cgroups){"/proc/self/cgroup", "/sys/fs/cgroup"})

/* Each is the tightest limit on the groups and their ancestors. A CPU quota is rounded up. */
uint64_t cgroup_cores(struct cgroups groups);
uint64_t cgroup_memory_bytes(struct cgroups groups);

/* How many more threads or processes the fullest of those groups can take. */
uint64_t cgroup_tasks_left(struct cgroups groups);
