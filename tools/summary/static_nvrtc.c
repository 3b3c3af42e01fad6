#include "tools/summary/static_nvrtc.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/elf_file.h"
#include "common/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    CHUNK_BYTES = 256 * 1024,
    OVERLAP_BYTES = 64 /* At least the longest message. */
};

/* Messages that only the compiler itself prints. Stripping removes symbols and keeps these, and a
 * library that merely calls NVRTC holds the names of its functions and errors, but not these. */
#define MESSAGE_START "nvrtc: error: "
static const char *const messages[] = {MESSAGE_START "failed to load builtins",
                                       MESSAGE_START "invalid value for --std"};

/* Gives a bit for each of `messages` that the bytes contain. */
static unsigned messages_in(struct view bytes)
{
    unsigned found = 0;
    if (!view_contains(bytes, view_of_string(MESSAGE_START)))
        return 0;
    for (size_t i = 0; i < ARRAY_COUNT(messages); i++)
        if (view_contains(bytes, view_of_string(messages[i])))
            found |= 1U << i;
    return found;
}

static enum static_nvrtc search(int fd, uint64_t offset, uint64_t size_bytes, uint64_t deadline_ns)
{
    static uint8_t chunk[CHUNK_BYTES];
    const unsigned all = (1U << ARRAY_COUNT(messages)) - 1;
    unsigned found = 0;
    for (uint64_t done = 0; done < size_bytes && found != all;
         done += CHUNK_BYTES - OVERLAP_BYTES) {
        if (clock_monotonic_ns() > deadline_ns)
            return STATIC_NVRTC_OUT_OF_TIME;
        size_t size = size_bytes - done < CHUNK_BYTES ? size_bytes - done : CHUNK_BYTES;
        if (!file_read_at(fd, chunk, size, offset + done))
            break;
        found |= messages_in(view_of(chunk, size));
    }
    return found == all ? STATIC_NVRTC_FOUND : STATIC_NVRTC_NOT_FOUND;
}

enum static_nvrtc static_nvrtc_scan(const char *path, uint64_t deadline_ns)
{
    struct stat status;
    bool is_nvrtc_itself =
        view_starts_with(view_of_string(basename(path)), view_of_string("libnvrtc"));
    if (is_nvrtc_itself || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return STATIC_NVRTC_NOT_FOUND;

    enum static_nvrtc answer = STATIC_NVRTC_NOT_FOUND;
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    struct elf_file file;
    if (elf_file_on_disk(&file, fd)) {
        /* Most of a large library is machine code, so search only its constants if possible. */
        Elf64_Shdr constants;
        answer = elf_file_find_name(&file, ".rodata", &constants)
                     ? search(fd, constants.sh_offset, constants.sh_size, deadline_ns)
                     : search(fd, 0, (uint64_t)status.st_size, deadline_ns);
    }
    file_close(fd);
    return answer;
}
