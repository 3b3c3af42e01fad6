#include "tools/report/log_set.h"

#include "common/base/array.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

static void add_file(struct log_set *set, const char *path, const struct stat *status,
                     struct reading *reading)
{
    struct log_heading heading;
    if (!S_ISREG(status->st_mode)) {
        reading_reject(reading, path, "not a regular file");
        return;
    }
    if (!process_log_peek(path, reading, &heading)) {
        reading_reject(reading, path, strerror(errno));
        return;
    }
    char *copy = strdup(path);
    struct log_file *file = copy ? ARRAY_PUSH(set->files, set->count) : NULL;
    if (!file) {
        free(copy);
        reading->out_of_memory = true;
        return;
    }
    *file = (struct log_file){copy, heading, status->st_dev, status->st_ino, status->st_mtime};
}

static void add_folder(struct log_set *set, const char *path, struct reading *reading)
{
    DIR *folder = opendir(path);
    if (!folder) {
        reading_reject(reading, path, strerror(errno));
        return;
    }
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    struct buffer child = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (fnmatch("*.jsonl", entry->d_name, 0) != 0)
            continue;
        buffer_truncate(&child, 0);
        buffer_printf(&child, "%s%s%s", path, slash, entry->d_name);
        struct stat status;
        if (stat(buffer_string(&child), &status) == 0)
            add_file(set, buffer_string(&child), &status, reading);
        else if (errno != ENOENT) /* A running program may just have pruned it. */
            reading_reject(reading, buffer_string(&child), strerror(errno));
    }
    reading->out_of_memory |= child.failed;
    buffer_release(&child);
    closedir(folder);
}

void log_set_add(struct log_set *set, const char *path, struct reading *reading)
{
    struct stat status;
    if (stat(path, &status) != 0)
        reading_reject(reading, path, strerror(errno));
    else if (S_ISDIR(status.st_mode))
        add_folder(set, path, reading);
    else
        add_file(set, path, &status, reading);
}

static int compare_files(const void *left, const void *right)
{
    const struct log_file *a = left;
    const struct log_file *b = right;
    const uint64_t keys[][2] = {{a->heading.start_us, b->heading.start_us},
                                {a->heading.pid, b->heading.pid},
                                {a->device, b->device},
                                {a->inode, b->inode}};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

void log_set_sort(struct log_set *set)
{
    if (!set->count)
        return;
    qsort(set->files, set->count, sizeof(*set->files), compare_files);
    size_t kept = 1;
    for (size_t i = 1; i < set->count; i++) {
        if (compare_files(&set->files[kept - 1], &set->files[i]) != 0)
            set->files[kept++] = set->files[i];
        else
            free(set->files[i].path);
    }
    set->count = kept;
}

/* Keeps the logs of `run` from index `first` on. */
static void keep(struct log_set *set, name_id run, size_t first)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (i >= first && set->files[i].heading.run == run)
            set->files[kept++] = set->files[i];
        else
            free(set->files[i].path);
    }
    set->count = kept;
}

void log_set_keep_run(struct log_set *set, name_id run)
{
    keep(set, run, 0);
}

void log_set_keep_latest_run(struct log_set *set)
{
    if (!set->count)
        return;
    /* A process that names no run is a run of its own. */
    name_id run = set->files[set->count - 1].heading.run;
    keep(set, run, run ? 0 : set->count - 1);
}

void log_set_release(struct log_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->files[i].path);
    free(set->files);
    *set = (struct log_set){0};
}
