#include "tools/report/static_nvrtc.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    CHUNK_BYTES = 256 * 1024,
    OVERLAP_BYTES = 64, /* At least the longest message. */
    MOST_SECTIONS = 4096
};

/* Messages that only the compiler itself prints. Stripping removes symbols and keeps these, and a
 * library that merely calls NVRTC holds the names of its functions and errors, but not these. */
#define MESSAGE_START "nvrtc: error: "
static const char *const messages[] = {MESSAGE_START "failed to load builtins",
                                       MESSAGE_START "invalid value for --std"};

struct extent {
    uint64_t offset;
    uint64_t size;
};

static bool read_section(int fd, const Elf64_Ehdr *header, unsigned index, Elf64_Shdr *section)
{
    return file_read_at(fd, section, sizeof(*section), header->e_shoff + index * sizeof(*section));
}

/* Most of a large library is machine code, for the host or the GPU. Leaves *extent alone if the
 * file has no such section. */
static void narrow_to_constants(int fd, const Elf64_Ehdr *header, struct extent *extent)
{
    static const char wanted[] = ".rodata";
    Elf64_Shdr names;
    Elf64_Shdr section;
    if (!read_section(fd, header, header->e_shstrndx, &names))
        return;
    for (unsigned i = 0; i < header->e_shnum && i < MOST_SECTIONS; i++) {
        char name[sizeof(wanted)];
        if (read_section(fd, header, i, &section) &&
            file_read_at(fd, name, sizeof(name), names.sh_offset + section.sh_name) &&
            memcmp(name, wanted, sizeof(name)) == 0) {
            *extent = (struct extent){section.sh_offset, section.sh_size};
            return;
        }
    }
}

/* A bit for each message. */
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

static enum static_nvrtc search(int fd, struct extent extent, uint8_t *chunk, uint64_t deadline_ns)
{
    const unsigned all = (1U << ARRAY_COUNT(messages)) - 1;
    unsigned found = 0;
    for (uint64_t done = 0; done < extent.size && found != all;
         done += CHUNK_BYTES - OVERLAP_BYTES) {
        if (clock_monotonic_ns() > deadline_ns)
            return STATIC_NVRTC_OUT_OF_TIME;
        size_t size = extent.size - done < CHUNK_BYTES ? extent.size - done : CHUNK_BYTES;
        if (!file_read_at(fd, chunk, size, extent.offset + done))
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
    uint8_t *chunk = malloc(CHUNK_BYTES);
    Elf64_Ehdr header;
    if (fd >= 0 && chunk && file_read_at(fd, &header, sizeof(header), 0) &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        struct extent extent = {.size = (uint64_t)status.st_size};
        narrow_to_constants(fd, &header, &extent);
        answer = search(fd, extent, chunk, deadline_ns);
    }
    free(chunk);
    file_close(fd);
    return answer;
}
