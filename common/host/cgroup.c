#include "common/host/cgroup.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <sys/param.h>

enum {
    MAX_FILE_BYTES = 65536
};

/* Gives the limit of the one group that lies in `folder`. */
typedef uint64_t limit_reader(const char *folder);

/* Reads the first `count` numbers from the group's files `names`, which ends with NULL. False if
 * one is missing or is "max" or -1, which mean no limit. */
static bool read_amounts(const char *folder, const char *const *names, uint64_t *amounts,
                         size_t count)
{
    struct buffer text = {0};
    for (; *names; names++) {
        struct buffer path = {0};
        buffer_printf(&path, "%s/%s", folder, *names);
        file_read(buffer_string(&path), MAX_FILE_BYTES, &text);
        buffer_release(&path);
    }
    struct view rest = buffer_view(&text);
    struct view word;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = text_next_word(&rest, &word) && text_parse_u64(word, &amounts[i]) && amounts[i] > 0;
    buffer_release(&text);
    return ok;
}

/* Version 2 keeps "QUOTA PERIOD" in one file and version 1 in two. */
static uint64_t cores_of(const char *folder)
{
    static const char *const names[] = {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us", NULL};
    uint64_t time[2];
    return read_amounts(folder, names, time, 2) ? howmany(time[0], time[1]) : CGROUP_NO_LIMIT;
}

static uint64_t memory_bytes_of(const char *folder)
{
    static const char *const names[] = {"memory.max", "memory.limit_in_bytes", NULL};
    uint64_t bytes;
    return read_amounts(folder, names, &bytes, 1) ? bytes : CGROUP_NO_LIMIT;
}

static uint64_t tasks_left_in(const char *folder)
{
    static const char *const names[] = {"pids.max", "pids.current", NULL};
    uint64_t tasks[2];
    return read_amounts(folder, names, tasks, 2) ? tasks[0] - MIN(tasks[0], tasks[1])
                                                 : CGROUP_NO_LIMIT;
}

/* A container may see only the end of its group's path, mounted at the root; so every ancestor
 * is tried, and a missing one is no error. */
static uint64_t limit_along(const char *root, const char *hierarchy, struct view group,
                            limit_reader *limit_of)
{
    struct buffer folder = {0};
    buffer_printf(&folder, "%s/%s", root, hierarchy);
    uint64_t tightest = limit_of(buffer_string(&folder));
    for (struct view name; text_next_field(&group, '/', &name);) {
        if (name.size == 0)
            continue;
        buffer_add_string(&folder, "/");
        buffer_add(&folder, name);
        uint64_t limit = limit_of(buffer_string(&folder));
        tightest = MIN(tightest, limit);
    }
    buffer_release(&folder);
    return tightest;
}

static bool lists(struct view controllers, const char *controller)
{
    for (struct view name; text_next_field(&controllers, ',', &name);)
        if (text_is_word(name, controller))
            return true;
    return false;
}

/* A line reads NUMBER:CONTROLLERS:GROUP. That of version 2 names no controller. */
static uint64_t tightest_limit(struct cgroups groups, const char *controller,
                               limit_reader *limit_of)
{
    struct buffer text = {0};
    file_read(groups.membership, MAX_FILE_BYTES, &text);
    uint64_t tightest = CGROUP_NO_LIMIT;
    struct view lines = buffer_view(&text);
    for (struct view line, number, controllers; text_next_field(&lines, '\n', &line);) {
        if (!text_next_field(&line, ':', &number) || !text_next_field(&line, ':', &controllers) ||
            (controllers.size && !lists(controllers, controller)))
            continue;
        uint64_t limit =
            limit_along(groups.root, controllers.size ? controller : "", line, limit_of);
        tightest = MIN(tightest, limit);
    }
    buffer_release(&text);
    return tightest;
}

uint64_t cgroup_cores(struct cgroups groups)
{
    return tightest_limit(groups, "cpu", cores_of);
}

uint64_t cgroup_memory_bytes(struct cgroups groups)
{
    return tightest_limit(groups, "memory", memory_bytes_of);
}

uint64_t cgroup_tasks_left(struct cgroups groups)
{
    return tightest_limit(groups, "pids", tasks_left_in);
}
