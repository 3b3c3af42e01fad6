#include "common/host/headroom.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/cgroup.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Left to the application's call. A compiler may also start a thread for each core. */
    RESERVED_THREADS = 16,
    RESERVED_DESCRIPTORS = 64,
    /* What a thread reserves, for its stack and for an arena of malloc's. */
    THREAD_ADDRESS_BYTES = 128 << 20,
    /* Less than our own libraries take. */
    NEGLIGIBLE_BYTES = 1 << 20
};

static const uint64_t reserved_bytes = UINT64_C(4) << 30;

static uint64_t limit_of(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit > used ? limit - used : 0;
}

/* The number that follows the first `mark` in a file of /proc, or 0. */
static uint64_t number_after(const char *path, const char *mark)
{
    struct buffer text = {0};
    file_read(path, 65536, &text);
    const char *found = strstr(buffer_string(&text), mark);
    struct view rest = view_of_string(found ? found + strlen(mark) : NULL);
    struct view word;
    uint64_t number = 0;
    bool ok = text_next_word(&rest, &word) && text_parse_u64(word, &number);
    buffer_release(&text);
    return ok ? number : 0;
}

static uint64_t bytes_left_under(unsigned resource, const char *usage_field)
{
    uint64_t limit = limit_of(resource);
    return limit == RLIM_INFINITY
               ? UINT64_MAX
               : left_of(limit, 1024 * number_after("/proc/self/status", usage_field));
}

static uint64_t bytes_left(void)
{
    uint64_t of_any_kind = bytes_left_under(RLIMIT_AS, "VmSize:");
    uint64_t writable = bytes_left_under(RLIMIT_DATA, "VmData:");
    return MIN(of_any_kind, writable);
}

/* The link count of /proc/PID/task is the number of threads plus two. */
static uint64_t count_threads_of_user(void)
{
    uint64_t count = 0;
    uid_t user = getuid();
    DIR *processes = file_list_folder(file_open("/proc", O_RDONLY | O_DIRECTORY));
    if (!processes)
        return UINT64_MAX;
    for (struct dirent *item; (item = readdir(processes));) {
        char path[32];
        struct stat tasks;
        snprintf(path, sizeof(path), "%.20s/task", item->d_name);
        if (isdigit((unsigned char)*path) && fstatat(dirfd(processes), path, &tasks, 0) == 0 &&
            tasks.st_uid == user)
            count += left_of(tasks.st_nlink, 2);
    }
    closedir(processes);
    return count;
}

/* Counting the user's threads is slow, so first see if even the machine's total leaves enough. */
static uint64_t threads_left_to_user(unsigned enough)
{
    uint64_t limit = limit_of(RLIMIT_NPROC);
    uint64_t left = left_of(limit, number_after("/proc/loadavg", "/"));
    return left >= enough ? left : left_of(limit, count_threads_of_user());
}

unsigned headroom_threads(unsigned enough)
{
    uint64_t by_memory = bytes_left() / THREAD_ADDRESS_BYTES;
    uint64_t by_user = threads_left_to_user(enough);
    uint64_t by_group = cgroup_tasks_left(CGROUPS_OWN);
    return (unsigned)MIN(MIN(by_memory, by_user), MIN(by_group, enough));
}

bool headroom_for_thread(void)
{
    unsigned needed = RESERVED_THREADS + (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    return headroom_threads(needed) == needed;
}

/* The kernel hands out the lowest free descriptor, so free ones are counted from the top. */
bool headroom_for_descriptor(void)
{
    uint64_t limit = limit_of(RLIMIT_NOFILE);
    int end = (int)MIN(limit, INT_MAX);
    int lowest = MAX(end - 2 * RESERVED_DESCRIPTORS, 0);
    unsigned free_count = 0;
    for (int fd = end - 1; fd >= lowest && free_count < RESERVED_DESCRIPTORS; fd--)
        free_count += fcntl(fd, F_GETFD) == -1;
    return free_count == RESERVED_DESCRIPTORS;
}

bool headroom_for_memory(uint64_t size_bytes)
{
    return size_bytes <= NEGLIGIBLE_BYTES || bytes_left() >= reserved_bytes + size_bytes;
}
