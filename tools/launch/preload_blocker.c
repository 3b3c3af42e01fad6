/* Finds what keeps the loader from preloading anything into a program. */
#include "tools/launch/preload.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_program(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

static bool find(const char *name, struct buffer *path, struct stat *status)
{
    if (strchr(name, '/')) {
        buffer_add_string(path, name);
        return is_program(name, status);
    }
    struct view folders = view_of_string(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
    for (struct view folder; text_next_field(&folders, ':', &folder);) {
        buffer_truncate(path, 0);
        buffer_add(path, folder.size ? folder : view_of_string("."));
        buffer_printf(path, "/%s", name);
        if (is_program(buffer_string(path), status))
            return true;
    }
    return false;
}

static bool has_interpreter(Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_INTERP)
            return true;
    return false;
}

/* The dynamic loader can be run as a program. Like a static program, it has no interpreter. */
static bool is_loader(const char *name)
{
    return (strncmp(name, "ld-", 3) == 0 || strncmp(name, "ld.", 3) == 0) && strstr(name, ".so");
}

static const char *blocker_in_file(const char *path)
{
    elf_version(EV_CURRENT);
    int fd = file_open(path, O_RDONLY);
    Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    const char *blocker = NULL;
    if (elf_kind(elf) == ELF_K_ELF && !has_interpreter(elf) && !is_loader(basename(path)))
        blocker = "is linked statically";
    else if (elf_kind(elf) == ELF_K_ELF && gelf_getclass(elf) != ELFCLASS64)
        blocker = "is a 32-bit program";
    elf_end(elf);
    file_close(fd);
    return blocker;
}

static const char *blocker_in_rights(const char *path, const struct stat *status)
{
    if ((status->st_mode & S_ISUID) && status->st_uid != getuid())
        return "is set-user-ID";
    if ((status->st_mode & S_ISGID) && status->st_gid != getgid())
        return "is set-group-ID";
    return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
               ? "has file capabilities"
               : NULL;
}

const char *preload_blocker(const char *name)
{
    struct buffer path = {0};
    struct stat status;
    const char *blocker = NULL;
    if (find(name, &path, &status)) {
        blocker = blocker_in_rights(buffer_string(&path), &status);
        if (!blocker)
            blocker = blocker_in_file(buffer_string(&path));
    }
    buffer_release(&path);
    return blocker;
}
