#include "common/log/ancestors.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_ANCESTORS = 32,
    MAX_PROC_BYTES = 1 << 20,
    STAT_PARENT_FIELD = 4, /* As proc(5) counts. */
    STAT_START_FIELD = 22
};

struct proc_path {
    char text[64];
};

static struct proc_path path_in_proc(uint64_t pid, const char *name)
{
    struct proc_path path;
    if (pid)
        snprintf(path.text, sizeof(path.text), "/proc/%" PRIu64 "/%s", pid, name);
    else
        snprintf(path.text, sizeof(path.text), "/proc/self/%s", name);
    return path;
}

struct view ancestors_read(uint64_t pid, const char *name, struct buffer *scratch)
{
    buffer_truncate(scratch, 0);
    file_read(path_in_proc(pid, name).text, MAX_PROC_BYTES, scratch);
    return buffer_view(scratch);
}

static bool read_process(uint64_t pid, struct buffer *scratch, struct process *process)
{
    struct view rest = ancestors_read(pid, "stat", scratch);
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
    struct view rest = ancestors_read(pid, "environ", scratch);
    for (struct view variable; text_next_field(&rest, '\0', &variable);) {
        if (view_starts_with(variable, view_of_string("LD_PRELOAD=")))
            return view_contains(variable, view_of_string("libjitlens.so"));
    }
    return false;
}

/* The walk continues past an ancestor that seems to lack the preload, because a process that sets
 * its title for `ps` overwrites what /proc shows of its environment. */
bool ancestors_find_top(struct process *top)
{
    struct buffer scratch = {0};
    struct process process = {0};
    bool has_proc = read_process(0, &scratch, &process);
    *top = process;
    for (int i = 0; has_proc && i < MAX_ANCESTORS && process.parent; i++) {
        if (!read_process(process.parent, &scratch, &process))
            break;
        if (started_with_preload(process.pid, &scratch))
            *top = process;
    }
    buffer_release(&scratch);
    return has_proc;
}

void ancestors_executable(uint64_t pid, struct buffer *path)
{
    buffer_truncate(path, 0);
    char *text = (char *)buffer_extend(path, PATH_MAX);
    ssize_t length = text ? readlink(path_in_proc(pid, "exe").text, text, PATH_MAX) : 0;
    buffer_truncate(path, length > 0 ? (size_t)length : 0);
}

static bool is_shell(const char *path)
{
    const char *name = basename(path);
    return strcmp(name, "sh") == 0 || strcmp(name, "dash") == 0 || strcmp(name, "bash") == 0;
}

/* make and system() start a command through a shell that ends with it. A person's shell, or a
 * script, is the one that asked. */
void ancestors_asking_executable(struct buffer *path)
{
    struct buffer scratch = {0};
    struct process shell;
    uint64_t parent = (uint64_t)getppid();
    ancestors_executable(parent, path);
    if (is_shell(buffer_string(path)) &&
        view_contains(ancestors_read(parent, "cmdline", &scratch), view_of("\0-c", 4)) &&
        read_process(parent, &scratch, &shell) && shell.parent)
        ancestors_executable(shell.parent, path);
    buffer_release(&scratch);
}
