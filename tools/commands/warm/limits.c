#include "tools/commands/warm/limits.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/cgroup.h"
#include "common/host/cpus.h"

#include <sched.h>
#include <sys/param.h>

enum {
    MAX_FILE_BYTES = 64 * 1024
};

/* UINT64_MAX if unknown. */
static uint64_t available_memory_bytes(void)
{
    static const char label[] = "MemAvailable:";
    struct buffer text = {0};
    file_read("/proc/meminfo", MAX_FILE_BYTES, &text);
    const char *found = strstr(buffer_string(&text), label);
    struct view rest = view_of_string(found ? found + strlen(label) : NULL);
    struct view word;
    uint64_t available_kb;
    bool ok = text_next_word(&rest, &word) && text_parse_u64(word, &available_kb);
    buffer_release(&text);
    return ok ? available_kb * 1024 : UINT64_MAX;
}

static uint64_t free_memory_bytes(void)
{
    uint64_t available = available_memory_bytes();
    uint64_t allowed = cgroup_memory_bytes(CGROUPS_OWN);
    return MIN(available, allowed);
}

/* Counts from the present core, so that several commands tend to get different ones. */
static void bind_to(unsigned cores)
{
    cpu_set_t allowed;
    cpu_set_t chosen;
    int first = sched_getcpu();
    CPU_ZERO(&chosen);
    if (first < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return;
    for (size_t i = 0; i < CPU_SETSIZE && (unsigned)CPU_COUNT(&chosen) < cores; i++) {
        size_t cpu = ((size_t)first + i) % CPU_SETSIZE;
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &chosen);
    }
    sched_setaffinity(0, sizeof(chosen), &chosen);
}

void limits_complete(struct pool_limits *limits)
{
    unsigned allowed = cpus_allowed();
    if (limits->cores && limits->cores < allowed)
        bind_to(limits->cores);
    else
        limits->cores = allowed;
    if (!limits->memory_bytes)
        limits->memory_bytes = free_memory_bytes() / 4 * 3;
}
