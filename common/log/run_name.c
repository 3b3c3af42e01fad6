#include "common/log/run_name.h"

#include "common/base/clock.h"
#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/log/ancestors.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_BOOT_ID_BYTES = 4096
};

/* A pid and a time are unique only within one boot and one PID namespace. */
static struct run_name name_from(uint64_t pid, uint64_t time)
{
    struct stat pid_namespace = {0};
    struct buffer identity = {0};
    file_read("/proc/sys/kernel/random/boot_id", MAX_BOOT_ID_BYTES, &identity);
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

struct run_name run_name_of_process_tree(void)
{
    struct process top;
    return ancestors_find_top(&top) ? name_from(top.pid, top.start_ticks) : run_name_fresh();
}
