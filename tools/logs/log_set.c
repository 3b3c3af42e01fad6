#include "tools/logs/log_set.h"

#include "common/base/file.h"
#include "tools/base/sort.h"
#include "tools/logs/event.h"
#include "tools/logs/line_reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>

struct log_heading log_heading_of(const cJSON *record)
{
    struct buffer command = {0};
    JSON_FOR_EACH (word, record, LOG_FIELD(argv))
        buffer_printf(&command, "%s%s", command.size ? " " : "", name_or(word->valuestring, ""));
    if (!command.size)
        buffer_add_string(&command, json_string(record, LOG_FIELD(exe)));
    return (struct log_heading){
        .format = json_u64(record, LOG_FIELD(format)),
        .start_us = json_u64(record, LOG_FIELD(start_us)),
        .pid = json_u64(record, LOG_FIELD(pid)),
        .rank = json_u64(record, LOG_FIELD(rank)),
        .has_rank = cJSON_IsNumber(json_item(record, LOG_FIELD(rank))),
        .is_tool = json_is_true(record, LOG_FIELD(tool)),
        .is_for_programs = json_is_true(record, LOG_FIELD(programs)),
        .host = name_of(json_string(record, LOG_FIELD(host))),
        .run = name_of(json_string(record, LOG_FIELD(run))),
        .command = name_from_buffer(&command),
    };
}

/* Closes `fd`. */
static struct log_heading read_heading(int fd)
{
    struct line_reader lines = {.fd = fd};
    struct buffer arena = {0};
    struct view line;
    line_reader_next(&lines, &(uint64_t){0}, &line);
    const cJSON *record = json_parse(line, &arena);
    struct log_heading heading =
        log_heading_of(event_kind_of(record) == LOG_PROCESS ? record : NULL);
    buffer_release(&arena);
    line_reader_close(&lines);
    return heading;
}

static void add_file(struct log_set *set, const char *path, const struct stat *status,
                     struct log_problems *problems)
{
    int fd = S_ISREG(status->st_mode) ? file_open(path, O_RDONLY) : -1;
    if (fd < 0)
        problems_add_unreadable(problems, path,
                                S_ISREG(status->st_mode) ? strerror(errno) : "not a regular file");
    else
        *ARRAY_PUSH(set->files, set->count) = (struct log_file){
            name_of(path), read_heading(fd), status->st_dev, status->st_ino, status->st_mtime};
}

static void add_folder(struct log_set *set, const char *path, struct log_problems *problems)
{
    DIR *folder = opendir(path);
    if (!folder) {
        problems_add_unreadable(problems, path, strerror(errno));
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
            add_file(set, buffer_string(&child), &status, problems);
        else if (errno != ENOENT) /* A running program may just have pruned it. */
            problems_add_unreadable(problems, buffer_string(&child), strerror(errno));
    }
    buffer_release(&child);
    closedir(folder);
}

static void add_path(struct log_set *set, const char *path, const char *log_dir,
                     struct log_problems *problems)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        bool is_absent = errno == ENOENT || errno == ENOTDIR;
        if (!is_absent || !log_dir || strcmp(path, log_dir) != 0)
            problems_add_unreadable(problems, path, strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        add_folder(set, path, problems);
    } else {
        add_file(set, path, &status, problems);
    }
}

static int compare_files(const void *left, const void *right)
{
    const struct log_file *a = left, *b = right;
    return SORT_ORDER({a->heading.start_us, b->heading.start_us}, {a->heading.pid, b->heading.pid},
                      {a->device, b->device}, {a->inode, b->inode});
}

/* A log without a heading names no run. If it was written while `run` went on, it may be of that
 * run. Only a run that is still the latest has no known end. */
static void note_headless_logs(const struct log_set *set, const char *run, bool is_latest,
                               struct log_problems *problems)
{
    const struct log_file *end = set->files + set->count;
    uint64_t start_s = UINT64_MAX, end_s = is_latest ? UINT64_MAX : 0;
    for (const struct log_file *file = set->files; file < end; file++) {
        if (file->heading.run == run) {
            start_s = MIN(start_s, file->heading.start_us / 1000000);
            end_s = MAX(end_s, (uint64_t)file->written_at);
        }
    }
    for (const struct log_file *file = set->files; file < end; file++)
        if (!file->heading.format && (uint64_t)file->written_at >= start_s &&
            (uint64_t)file->written_at <= end_s)
            problems_add(problems, file->path, 0,
                         "its first line is damaged, so its run is unknown");
}

struct log_set log_set_find(struct log_selection selection, struct log_problems *problems)
{
    struct log_set set = {0};
    for (const char *const *path = selection.paths; *path; path++)
        add_path(&set, *path, selection.log_dir, problems);
    SORT(set.files, set.count, compare_files);

    const char *run = name_of(selection.run);
    size_t first = 0, kept = 0;
    if (!run && selection.latest_run_only && set.count) {
        run = set.files[set.count - 1].heading.run;
        first = run ? 0 : set.count - 1; /* A process that names no run is a run of its own. */
    }
    if (run)
        note_headless_logs(&set, run, !selection.run, problems);
    for (size_t i = first; i < set.count; i++) {
        bool is_repeat = kept && compare_files(&set.files[kept - 1], &set.files[i]) == 0;
        if (!is_repeat && (!run || set.files[i].heading.run == run))
            set.files[kept++] = set.files[i];
    }
    set.count = kept;
    return set;
}
