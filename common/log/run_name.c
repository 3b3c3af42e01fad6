#include "common/log/run_name.h"

#include "common/base/clock.h"
#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_ANCESTORS = 32,
    MAX_PROC_BYTES = 1 << 20,
    STAT_PARENT_FIELD = 4, /* As proc(5) counts. */
    STAT_START_FIELD = 22
};

struct process {
    uint64_t pid;
    uint64_t parent;
    uint64_t start_ticks;
};

/* A pid and a time are unique only within one boot and one PID namespace. */
static struct run_name name_from(uint64_t pid, uint64_t time)
{
    struct stat pid_namespace = {0};
    struct buffer identity = {0};
    file_read("/proc/sys/kernel/random/boot_id", MAX_PROC_BYTES, &identity);
    stat("/proc/self/ns/pid", &pid_namespace);
    buffer_add_u64(&identity, pid_namespace.st_ino);
    buffer_add_u64(&identity, pid);
    buffer_add_u64(&identity, time);

    struct run_name name = {0};
    struct digest_text digest = digest_to_text(digest_of(buffer_view(&identity)));
    memcpy(name.text, digest.text, sizeof(name.text) - 1);
    buffer_release(&identity);
    return name;
}

struct run_name run_name_fresh(void)
{
    return name_from((uint64_t)getpid(), clock_read_ns(CLOCK_REALTIME));
}

/* A pid of 0 stands for this process. What cannot be read is empty. */
static struct view read_proc(uint64_t pid, const char *name, struct buffer *scratch)
{
    char path[64];
    if (pid)
        snprintf(path, sizeof(path), "/proc/%" PRIu64 "/%s", pid, name);
    else
        snprintf(path, sizeof(path), "/proc/self/%s", name);
    buffer_truncate(scratch, 0);
    file_read(path, MAX_PROC_BYTES, scratch);
    return buffer_view(scratch);
}

static bool read_process(uint64_t pid, struct buffer *scratch, struct process *process)
{
    struct view rest = read_proc(pid, "stat", scratch);
    struct view field;
    if (!text_next_word(&rest, &field) || !text_parse_u64(field, &process->pid))
        return false;
    /* The second field is the program's name in brackets, and may hold anything. */
    const uint8_t *bracket = memrchr(rest.data, ')', rest.size);
    if (!bracket)
        return false;
    rest = view_of(bracket + 1, rest.size - (size_t)(bracket + 1 - rest.data));
    for (int number = 3; text_next_word(&rest, &field); number++) {
        if (number == STAT_PARENT_FIELD && !text_parse_u64(field, &process->parent))
            return false;
        if (number == STAT_START_FIELD)
            return text_parse_u64(field, &process->start_ticks);
    }
    return false;
}

static bool started_with_preload(uint64_t pid, struct buffer *scratch)
{
    struct view rest = read_proc(pid, "environ", scratch);
    for (struct view variable; text_next_field(&rest, '\0', &variable);) {
        if (view_starts_with(variable, view_of_string("LD_PRELOAD=")))
            return view_contains(variable, view_of_string("libjitlens.so"));
    }
    return false;
}

/* The walk goes on past an ancestor without the preload: one that sets its title for `ps`
 * overwrites what /proc shows of its environment. */
struct run_name run_name_of_process_tree(void)
{
    struct buffer scratch = {0};
    struct process process = {0};
    bool has_proc = read_process(0, &scratch, &process);
    struct process top = process;
    for (int i = 0; has_proc && i < MAX_ANCESTORS && process.parent; i++) {
        if (!read_process(process.parent, &scratch, &process))
            break;
        if (started_with_preload(process.pid, &scratch))
            top = process;
    }
    buffer_release(&scratch);
    return has_proc ? name_from(top.pid, top.start_ticks) : run_name_fresh();
}
