#include "common/base/cpus.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    MAX_CPUS = 8192,
    MAX_FILE_BYTES = 65536
};

static unsigned tighter(unsigned a, unsigned b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

static void add_content(struct buffer *text, const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    file_read(buffer_string(&path), MAX_FILE_BYTES, text);
    buffer_release(&path);
}

/* Version 2 keeps "QUOTA PERIOD" in one file and version 1 in two. No limit is "max" or -1. */
static unsigned quota_of(const char *folder)
{
    struct buffer text = {0};
    add_content(&text, folder, "cpu.max");
    add_content(&text, folder, "cpu.cfs_quota_us");
    add_content(&text, folder, "cpu.cfs_period_us");

    struct view rest = buffer_view(&text);
    struct view word;
    uint64_t quota = 0;
    uint64_t period = 0;
    bool limited = text_next_word(&rest, &word) && text_parse_u64(word, &quota) &&
                   text_next_word(&rest, &word) && text_parse_u64(word, &period) && period > 0;
    buffer_release(&text);
    uint64_t cores = limited ? quota / period + (quota % period != 0) : 0;
    return cores > UINT_MAX ? 0 : (unsigned)cores;
}

/* A container may see only the end of its group's path, mounted at the root; so every ancestor
 * is tried, and a missing one is no error. */
static unsigned quota_along(const char *root, const char *hierarchy, struct view group)
{
    struct buffer folder = {0};
    buffer_printf(&folder, "%s%s", root, hierarchy);
    unsigned quota = quota_of(buffer_string(&folder));
    for (struct view name; text_next_field(&group, '/', &name);) {
        if (name.size == 0)
            continue;
        buffer_add_string(&folder, "/");
        buffer_add(&folder, name);
        quota = tighter(quota, quota_of(buffer_string(&folder)));
    }
    buffer_release(&folder);
    return quota;
}

static bool lists_cpu(struct view controllers)
{
    for (struct view name; text_next_field(&controllers, ',', &name);)
        if (text_is_word(name, "cpu"))
            return true;
    return false;
}

unsigned cpus_cgroup_quota(const char *membership, const char *root)
{
    struct buffer text = {0};
    file_read(membership, MAX_FILE_BYTES, &text);
    unsigned quota = 0;
    struct view lines = buffer_view(&text);
    for (struct view line; text_next_field(&lines, '\n', &line);) {
        struct view number;
        struct view controllers;
        if (!text_next_field(&line, ':', &number) || !text_next_field(&line, ':', &controllers))
            continue;
        if (controllers.size == 0 || lists_cpu(controllers))
            quota = tighter(quota, quota_along(root, controllers.size ? "/cpu" : "", line));
    }
    buffer_release(&text);
    return quota;
}

unsigned cpus_allowed(void)
{
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
    int count = sched_getaffinity(0, sizeof(sets), sets) == 0 ? CPU_COUNT_S(sizeof(sets), sets) : 1;
    return tighter((unsigned)count, cpus_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

static void *wait_at_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* How many of `count` threads could run at once. They take none of the host's signals. */
static unsigned try_threads(unsigned count)
{
    pthread_t *threads = calloc(count, sizeof(*threads));
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_mutex_lock(&gate);
    unsigned started = 0;
    while (threads && started < count &&
           pthread_create(&threads[started], NULL, wait_at_gate, &gate) == 0)
        started++;
    pthread_mutex_unlock(&gate);
    for (unsigned i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    free(threads);
    return started;
}

/* Each thread reserves a stack and an arena of malloc's. */
static bool has_address_space(unsigned threads)
{
    size_t size_bytes = (size_t)threads << 28;
    void *range = mmap(NULL, size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return range != MAP_FAILED && munmap(range, size_bytes) == 0;
}

unsigned cpus_startable_threads(unsigned wanted)
{
    while (wanted > 1 && !has_address_space(wanted))
        wanted /= 2;
    unsigned startable = wanted > 1 ? try_threads(2 * wanted) / 2 : 1;
    return startable > 1 ? startable : 1;
}
