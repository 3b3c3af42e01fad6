#include "tools/commands/extract/folder.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "tools/files/output_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STEM_BYTES = 160
};

/* Unlike those of file_make_folders, these are as open as the umask allows. */
static void make_folders(const char *path)
{
    char *part = strdup(path);
    for (char *end = part; *end && (end = strchr(end + 1, '/'));) {
        *end = 0;
        mkdir(part, ACCESSPERMS);
        *end = '/';
    }
    free(part);
}

bool extract_folder_open(struct extract_folder *folder, const char *path)
{
    make_folders(path);
    bool exists = mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST;
    *folder = (struct extract_folder){.fd = exists ? file_open(path, O_PATH | O_DIRECTORY) : -1};
    return folder->fd >= 0;
}

void extract_folder_close(struct extract_folder *folder)
{
    file_close(folder->fd);
    intern_release(&folder->stems);
    free(folder->uses);
}

bool extract_folder_holds(const struct extract_folder *folder, const char *path)
{
    struct stat own, parent;
    char *copy = strdup(path);
    bool holds = fstat(folder->fd, &own) == 0 && stat(dirname(copy), &parent) == 0 &&
                 file_is_same(&own, &parent);
    free(copy);
    return holds;
}

void extract_folder_new_stem(struct extract_folder *folder, const char *source, struct buffer *stem)
{
    const char *slash = strrchr(source, '/');
    const char *name = slash ? slash + 1 : source;
    buffer_truncate(stem, 0);
    for (size_t i = 0; name[i] && i < MAX_STEM_BYTES; i++) {
        bool is_safe = isalnum((uint8_t)name[i]) || (i && strchr(".-+", name[i]));
        buffer_add(stem, view_of(is_safe ? &name[i] : "_", 1));
    }
    if (!stem->size)
        buffer_add_string(stem, "_");
    uint32_t number = intern_add(&folder->stems, buffer_view(stem));
    if (number > folder->stem_count)
        ARRAY_PUSH(folder->uses, folder->stem_count);
    if (++folder->uses[number - 1] > 1) /* No other stem has a ~, so none collides. */
        buffer_printf(stem, "~%zu", folder->uses[number - 1]);
}

static bool has_content(const char *path, struct view content)
{
    struct stat status;
    struct buffer found = {0};
    bool is_same = lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   file_read(path, content.size, &found) &&
                   view_equal(buffer_view(&found), content);
    buffer_release(&found);
    return is_same;
}

bool extract_folder_write(const char *path, struct view content, bool force)
{
    /* Nothing marks a cubin or PTX file as extracted, and its user may have edited it. */
    static const struct output_kind kind = {.is_named_by_tool = true};
    struct output_file file;
    if (has_content(path, content))
        return true;
    if (!output_file_open(&file, path, &kind, force))
        return false;
    fwrite(content.data, 1, content.size, file.stream);
    return output_file_close(&file, true);
}
