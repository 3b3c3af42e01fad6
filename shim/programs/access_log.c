/* An access is a header and then its name, with the NUL. */
#include "shim/programs/access_log.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/deps/movable_folder.h"
#include "shim/programs/file_names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    FIRST_DESCRIPTOR = 40 /* Above those that a shell's redirections name. */
};

struct header {
    uint8_t kind, found;
    uint16_t name_bytes;
    struct digest content;
};

#define LOG_NAME "jitlens-accesses"

static int log_fd = -1;

int access_log_create(struct buffer *path)
{
    int fd = file_move_above_stdio(memfd_create(LOG_NAME, MFD_CLOEXEC));
    buffer_printf(path, "/proc/%d/fd/%d", (int)getpid(), fd);
    return fd;
}

/* A process can outlive its supervisor, whose pid may then belong to any other program. */
static bool leads_to_a_log(const char *path)
{
    char target[64] = "";
    return path && readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, ":" LOG_NAME);
}

bool access_log_join(const char *path)
{
    file_close(log_fd);
    int fd = leads_to_a_log(path) ? file_open(path, O_WRONLY | O_APPEND) : -1;
    log_fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
    file_close(fd);
    return log_fd >= 0;
}

static struct header header_of(const struct access *access)
{
    size_t length = strnlen(access->name, UINT16_MAX - 1); /* No longer path can be opened. */
    return (struct header){(uint8_t)access->kind, (uint8_t)access->found, (uint16_t)(length + 1),
                           access->content};
}

/* Lines that start with "#" only tell where the text came from. */
static bool preprocessed_source_shows(const char *folder, struct view text)
{
    for (struct view line; text_next_field(&text, '\n', &line);)
        if (line.size && *line.data != '#' && view_contains(line, view_of_string(folder)))
            return true;
    return false;
}

/* nvcc's preprocessed source and its PTX show a use of __FILE__ more plainly than its compressed
 * and optimised outputs do. */
static bool shows_movable_folder(const char *path)
{
    if (!strstr(path, NVCC_TEMPORARY_PREFIX))
        return false;
    const char *folder = getenv(MOVABLE_FOLDER_VARIABLE);
    const char *extension = strrchr(path, '.');
    if (!folder || !extension)
        return false;
    bool is_ptx = strcmp(extension, ".ptx") == 0;
    if (!is_ptx && strcmp(extension, ".ii") != 0)
        return false;
    struct buffer text = {0};
    bool shows = true; /* A file that cannot be read may show it. */
    if (file_read(path, DEPENDENCY_MAX_BYTES, &text))
        shows = is_ptx ? movable_folder_shows_in(folder, buffer_view(&text))
                       : preprocessed_source_shows(folder, buffer_view(&text));
    buffer_release(&text);
    return shows;
}

/* One write, so that processes which run side by side do not mix their bytes. */
static void append(const struct access *access)
{
    struct header header = header_of(access);
    const struct iovec parts[] = {{&header, sizeof(header)},
                                  {(void *)access->name, header.name_bytes - 1U},
                                  {(char[]){0}, 1}};
    (void)!writev(log_fd, parts, 3);
}

/* `fd` is the caller's own descriptor of the path, or -1. A file that cannot be hashed gets a
 * digest that the supervisor will find wrong. */
static void examine(struct access *access, int fd)
{
    struct stat status;
    int failed = fd >= 0 ? fstat(fd, &status) : stat(access->name, &status);
    struct dependency found = dependency_of_status(&status, failed ? errno : 0);
    access->found = found.kind;
    if (access->kind != ACCESS_READ || found.kind != DEPENDENCY_FILE)
        return;
    if (fd < 0 || found.stamp.size_bytes > DEPENDENCY_MAX_BYTES ||
        !digest_of_file(fd, found.stamp.size_bytes, &access->content))
        dependency_digest_of_file(access->name, &access->content);
    if (shows_movable_folder(access->name))
        append(&(struct access){ACCESS_TRAIT, .name = TRAIT_SHOWS_FOLDER});
}

void access_log_add_known(enum access_kind kind, const char *name, int fd, bool is_absent)
{
    if (log_fd < 0)
        return;
    int error = errno;
    struct access access = {kind, name, .found = DEPENDENCY_ABSENT};
    if (!is_absent && (kind == ACCESS_LOOK || kind == ACCESS_READ))
        examine(&access, fd);
    append(&access);
    errno = error;
}

void access_log_add(enum access_kind kind, const char *name)
{
    access_log_add_known(kind, name, -1, false);
}

void access_log_add_delay(uint64_t delay_ns)
{
    char number[24];
    snprintf(number, sizeof(number), "%" PRIu64, delay_ns);
    access_log_add(ACCESS_DELAY, number);
}

uint64_t access_log_delay_ns(struct view accesses, uint64_t elapsed_ns)
{
    uint64_t sum_ns = 0;
    uint64_t longest_ns = 0;
    struct cursor rest = {.rest = accesses};
    for (struct access access; access_next(&rest, &access);) {
        uint64_t delay_ns = 0;
        if (access.kind == ACCESS_DELAY)
            text_parse_u64(view_of_string(access.name), &delay_ns);
        sum_ns += delay_ns;
        longest_ns = MAX(longest_ns, delay_ns);
    }
    /* A sum beyond the whole time shows that the steps ran side by side. */
    return sum_ns < elapsed_ns ? sum_ns : MIN(longest_ns, elapsed_ns);
}

void access_log_add_all(struct view accesses)
{
    /* If the write fails, a start that is never settled keeps the result from being stored. */
    if (log_fd >= 0 && !file_write(log_fd, accesses))
        access_log_add(ACCESS_STARTS_PROGRAM, "");
}

bool access_next(struct cursor *accesses, struct access *access)
{
    struct header header = {0};
    struct view fixed =
        accesses->rest.size ? cursor_take(accesses, sizeof(header)) : accesses->rest;
    if (!fixed.size)
        return false;
    memcpy(&header, fixed.data, sizeof(header));
    struct view name = cursor_take(accesses, header.name_bytes);
    accesses->failed |= !name.size || name.data[name.size - 1] != '\0';
    *access = (struct access){header.kind, (const char *)name.data, header.found, header.content};
    return !accesses->failed;
}
