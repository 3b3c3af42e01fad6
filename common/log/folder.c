#include "common/log/folder.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_NAME_BYTES = 64,
    MAX_ATTEMPTS = 16
};

struct log_file {
    char name[MAX_NAME_BYTES];
    uint64_t written_us;
    uint64_t size_bytes;
};

/* Two hosts or PID namespaces may choose one name. O_EXCL tells the second, which tries another. */
int log_folder_create_file(const char *folder, struct buffer *path)
{
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        buffer_release(path);
        buffer_printf(path, "%s/jitlens-%" PRIu64 "-%d.jsonl", folder, clock_unix_us() + attempt,
                      (int)getpid());
        if (path->failed)
            return -1;
        int fd = file_open(buffer_string(path), O_WRONLY | O_APPEND | O_CREAT | O_EXCL);
        if (fd >= 0 || (errno != EEXIST && (errno != ENOENT || !file_make_folders(folder))))
            return fd;
    }
    return -1;
}

void log_folder_name_shared_file(const char *folder, uint64_t group, struct buffer *path)
{
    buffer_printf(path, "%s/jitlens-%" PRIu64 "-0.jsonl", folder, group);
}

static bool is_log_name(struct view name)
{
    struct view field;
    uint64_t number;
    return name.size < MAX_NAME_BYTES && text_next_field(&name, '-', &field) &&
           view_equal(field, view_of_string("jitlens")) && text_next_field(&name, '-', &field) &&
           text_parse_u64(field, &number) && text_next_field(&name, '.', &field) &&
           text_parse_u64(field, &number) && view_equal(name, view_of_string("jsonl"));
}

static struct log_file *list_logs(DIR *listing, size_t *count)
{
    struct log_file *files = NULL;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct view name = view_of_string(entry->d_name);
        struct stat status;
        if (!is_log_name(name) ||
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct log_file *file = ARRAY_PUSH(files, *count);
        if (!file)
            break;
        memcpy(file->name, name.data, name.size);
        file->written_us = clock_ns_of(status.st_mtim) / 1000;
        file->size_bytes = (uint64_t)status.st_size;
    }
    return files;
}

static int newest_first(const void *left, const void *right)
{
    const struct log_file *a = left;
    const struct log_file *b = right;
    if (a->written_us != b->written_us)
        return a->written_us > b->written_us ? -1 : 1;
    return strcmp(b->name, a->name);
}

void log_folder_prune(const char *folder, size_t max_files, uint64_t max_bytes)
{
    int fd = file_open(folder, O_RDONLY | O_DIRECTORY);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        file_close(fd);
        return;
    }
    size_t count = 0;
    struct log_file *files = list_logs(listing, &count);
    if (files)
        qsort(files, count, sizeof(*files), newest_first);
    uint64_t total_bytes = 0;
    uint64_t oldest_us = clock_unix_us() - (uint64_t)LOG_FOLDER_MAX_DAYS * 24 * 3600 * 1000000;
    for (size_t i = 0; files && i < count; i++) {
        total_bytes += files[i].size_bytes;
        if (i >= max_files || total_bytes > max_bytes || files[i].written_us < oldest_us)
            unlinkat(fd, files[i].name, 0);
    }
    free(files);
    closedir(listing);
}
