#include "tools/commands/warm/source_folder.h"

#include "common/base/file.h"
#include "tools/files/temp_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char UNIQUE[] = "XXXXXX";

static bool is_gone(const char *name, size_t length)
{
    char *folder = strndup(name, length);
    bool gone = access(folder, F_OK) != 0 && errno == ENOENT;
    free(folder);
    return gone;
}

/* `parent` ends in a slash. A result may contain the folder's name, so the name is derived from the
 * input, unless that one is taken. */
static bool make_folder(struct source_folder *source_folder, const char *parent, size_t length,
                        struct digest input)
{
    char folder[sizeof(source_folder->path)];
    if (length < strlen(parent) + strlen(UNIQUE) || length >= sizeof(folder))
        return false;
    char *rest = stpcpy(folder, parent);
    memset(rest, '_', length - strlen(parent));
    char *unique = folder + length - strlen(UNIQUE);
    snprintf(unique, sizeof(UNIQUE), "%.6s", digest_to_text(input).text);
    if (mkdir(folder, S_IRWXU) != 0) {
        memcpy(unique, UNIQUE, sizeof(UNIQUE));
        if (!mkdtemp(folder))
            return false;
    }
    memcpy(source_folder->path, folder, length + 1);
    return true;
}

static void write_source(const struct source_folder *source_folder,
                         const struct nvrtc_request *request)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", source_folder->path, basename(request->name));
    int fd = file_open(buffer_string(&path), O_WRONLY | O_CREAT | O_EXCL);
    if (fd >= 0)
        file_write(fd, view_of_string(request->source));
    file_close(fd);
    buffer_release(&path);
}

void source_folder_make(struct source_folder *source_folder, const struct input *input)
{
    const struct nvrtc_request *request = &input->nvrtc.request;
    if (input->nvrtc.on_disk == NAME_NOT_ON_DISK)
        return;
    size_t length = (size_t)(strrchr(request->name, '/') - request->name);
    struct digest digest = digest_of(buffer_view(&input->fields));
    bool is_made =
        is_gone(request->name, length) && (make_folder(source_folder, "/tmp/", length, digest) ||
                                           make_folder(source_folder, "/dev/shm/", length, digest));
    if (is_made && input->nvrtc.on_disk == NAME_OF_FILE)
        write_source(source_folder, request);
}

void source_folder_remove(const struct source_folder *source_folder)
{
    if (*source_folder->path)
        temp_folder_remove(strdup(source_folder->path));
}

void source_folder_rename(const char *folder, char *name)
{
    for (size_t i = 0; name && name[i] && folder[i]; i++)
        name[i] = folder[i];
}
