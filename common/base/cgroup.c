#include "common/base/cgroup.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <sys/param.h>

enum {
    MAX_FILE_BYTES = 65536
};

/* Gives the limit of the one group that lies in `folder`. */
typedef uint64_t limit_reader(const char *folder);

static void add_content(struct buffer *text, const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    file_read(buffer_string(&path), MAX_FILE_BYTES, text);
    buffer_release(&path);
}

/* False for "max" and -1, which mean no limit. */
static bool next_amount(struct view *rest, uint64_t *amount)
{
    struct view word;
    return text_next_word(rest, &word) && text_parse_u64(word, amount) && *amount > 0;
}

/* Version 2 keeps "QUOTA PERIOD" in one file and version 1 in two. */
static uint64_t cores_of(const char *folder)
{
    struct buffer text = {0};
    add_content(&text, folder, "cpu.max");
    add_content(&text, folder, "cpu.cfs_quota_us");
    add_content(&text, folder, "cpu.cfs_period_us");

    struct view rest = buffer_view(&text);
    uint64_t quota;
    uint64_t period;
    bool is_limited = next_amount(&rest, &quota) && next_amount(&rest, &period);
    buffer_release(&text);
    return is_limited ? quota / period + (quota % period != 0) : CGROUP_NO_LIMIT;
}

static uint64_t memory_bytes_of(const char *folder)
{
    struct buffer text = {0};
    add_content(&text, folder, "memory.max");
    add_content(&text, folder, "memory.limit_in_bytes");

    struct view rest = buffer_view(&text);
    uint64_t bytes;
    bool is_limited = next_amount(&rest, &bytes);
    buffer_release(&text);
    return is_limited ? bytes : CGROUP_NO_LIMIT;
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
