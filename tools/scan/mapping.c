/* Maps a file for scanning. If the file shrinks meanwhile, SIGBUS maps zeros over the lost part. */
#include "tools/scan/scanner.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static struct mapping *volatile innermost;
static size_t page_bytes;
static struct sigaction earlier_action;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    for (struct mapping *mapping = innermost; mapping; mapping = mapping->outer) {
        size_t position = (uintptr_t)info->si_addr - (uintptr_t)mapping->bytes.data;
        if (position >= mapping->bytes.size)
            continue;
        position -= position % page_bytes;
        mapping->shrank = true;
        if (mmap((void *)(mapping->bytes.data + position), mapping->bytes.size - position,
                 PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

bool mapping_begin(struct mapping *mapping, int fd, uint64_t size_bytes)
{
    if (!page_bytes) {
        page_bytes = (size_t)sysconf(_SC_PAGESIZE);
        struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
        sigaction(SIGBUS, &action, &earlier_action);
    }
    void *data = size_bytes ? mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (data == MAP_FAILED)
        return false;
    *mapping = (struct mapping){.bytes = view_of(data, size_bytes), .outer = innermost};
    innermost = mapping;
    return true;
}

void mapping_end(struct mapping *mapping)
{
    innermost = mapping->outer;
    if (mapping->bytes.size)
        munmap((void *)mapping->bytes.data, mapping->bytes.size);
}
