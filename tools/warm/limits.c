#include "tools/warm/limits.h"

#include "common/base/cpus.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <sched.h>

enum {
    MAX_FILE_BYTES = 64 * 1024
};

/* The number that follows `label`, or UINT64_MAX. */
static uint64_t number_in(const char *path, const char *label)
{
    struct buffer text = {0};
    file_read(path, MAX_FILE_BYTES, &text);
    const char *found = strstr(buffer_string(&text), label);
    struct view rest = view_of_string(found ? found + strlen(label) : NULL);
    struct view word;
    uint64_t number;
    bool ok = text_next_word(&rest, &word) && text_parse_u64(word, &number);
    buffer_release(&text);
    return ok ? number : UINT64_MAX;
}

/* The least limit on a cgroup and on those above it. */
static uint64_t limit_along(const char *root, struct view cgroup, const char *file)
{
    uint64_t least = UINT64_MAX;
    for (size_t length = 0; length <= cgroup.size; length++) {
        if (length < cgroup.size && cgroup.data[length] != '/')
            continue;
        struct buffer path = {0};
        buffer_printf(&path, "%s%.*s/%s", root, (int)length, (const char *)cgroup.data, file);
        uint64_t limit = number_in(buffer_string(&path), "");
        least = limit < least ? limit : least;
        buffer_release(&path);
    }
    return least;
}

static uint64_t free_memory_bytes(void)
{
    uint64_t free_kb = number_in("/proc/meminfo", "MemAvailable:");
    uint64_t least = free_kb == UINT64_MAX ? UINT64_MAX : free_kb * 1024;
    struct buffer text = {0};
    file_read("/proc/self/cgroup", MAX_FILE_BYTES, &text);
    struct view lines = buffer_view(&text);
    for (struct view line, number, controllers; text_next_field(&lines, '\n', &line);) {
        uint64_t limit = UINT64_MAX;
        if (!text_next_field(&line, ':', &number) || !text_next_field(&line, ':', &controllers))
            continue;
        if (controllers.size == 0)
            limit = limit_along("/sys/fs/cgroup", line, "memory.max");
        else if (text_is_word(controllers, "memory"))
            limit = limit_along("/sys/fs/cgroup/memory", line, "memory.limit_in_bytes");
        least = limit < least ? limit : least;
    }
    buffer_release(&text);
    return least;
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
