#include "common/log/writer.h"

#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/log/folder.h"
#include "common/log/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Pruning reads the whole folder, so only one new log in this many pays for it. */
    LOGS_PER_PRUNE = 64
};

#define APPEND_FLAGS (O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK)
#define LAST_LINE "{\"kind\":\"truncated\"}\n"

struct log_writer {
    const struct config *config;
    pthread_mutex_t lock;
    struct buffer path;    /* Empty while there is no file. */
    struct buffer opening; /* The `process` and `driver` records, kept to replace a deleted log. */
    struct buffer backlog; /* Lines that wait for a descriptor. */
    bool is_off;
    bool is_for_programs;
    bool is_tool;
};

struct log_writer *log_writer_open(const struct config *config)
{
    struct log_writer *writer = malloc(sizeof(*writer));
    if (writer)
        *writer = (struct log_writer){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    return writer;
}

void log_writer_mark_as_tool(struct log_writer *writer)
{
    writer->is_tool = true;
}

void log_writer_close(struct log_writer *writer)
{
    if (!writer)
        return;
    buffer_release(&writer->path);
    buffer_release(&writer->opening);
    buffer_release(&writer->backlog);
    free(writer);
}

/* Another thread may have been changing the buffers at the fork, so they are abandoned. */
void log_writer_after_fork(struct log_writer *writer)
{
    *writer = (struct log_writer){.config = writer->config, .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* After a partial write, truncates the file to its earlier size. */
static bool write_all_or_none(int fd, off_t size_before, struct view bytes)
{
    if (file_write(fd, bytes))
        return true;
    while (ftruncate(fd, size_before) != 0 && errno == EINTR)
        continue;
    return false;
}

/* At a size limit, it ends the log with a record that says so. */
static bool append_lines(const struct log_writer *writer, int fd, struct view lines)
{
    struct view last_line = view_of_string(LAST_LINE);
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    uint64_t needed_bytes = (uint64_t)status.st_size + lines.size + last_line.size;
    bool fits = file_size_allowed(needed_bytes) &&
                (!writer->config->log_dir_is_default || needed_bytes <= LOG_FILE_MAX_BYTES);
    if (fits && write_all_or_none(fd, status.st_size, lines))
        return true;
    /* On a full disk, the last block may still have room for the short line. */
    if (file_size_allowed(needed_bytes - lines.size))
        write_all_or_none(fd, status.st_size, last_line);
    return false;
}

static bool describe_process(struct log_writer *writer)
{
    if (writer->opening.size == 0) {
        struct record process;
        log_process_describe(&process, writer->config, writer->is_for_programs);
        if (writer->is_tool)
            record_bool(&process, LOG_FIELD(tool), true);
        buffer_add(&writer->opening, record_finish(&process));
        record_release(&process);
    }
    return writer->opening.size > 0;
}

static int start_file(struct log_writer *writer)
{
    const struct config *config = writer->config;
    int fd = log_folder_create_file(config->log_dir, &writer->path);
    if (fd >= 0 &&
        !(describe_process(writer) && append_lines(writer, fd, buffer_view(&writer->opening)))) {
        unlink(buffer_string(&writer->path));
        file_close(fd);
        fd = -1;
        errno = ENOSPC;
    }
    if (fd < 0)
        buffer_truncate(&writer->path, 0);
    else if (config->log_dir_is_default &&
             digest_of(buffer_view(&writer->path)).bytes[0] % LOGS_PER_PRUNE == 0)
        log_folder_prune(config->log_dir, LOG_FOLDER_MAX_FILES, LOG_FOLDER_MAX_BYTES);
    return fd;
}

/* The first compiler makes a log as any process does, and gives it the shared name once it has its
 * first record. Where links are impossible, each compiler keeps a log of its own. */
static int open_shared_file(struct log_writer *writer)
{
    struct buffer shared = {0};
    log_folder_name_shared_file(writer->config->log_dir, log_process_group(writer->config),
                                &shared);
    const char *path = buffer_string(&shared);
    int fd = file_open(path, APPEND_FLAGS);
    if (fd < 0 && (fd = start_file(writer)) >= 0 &&
        (link(buffer_string(&writer->path), path) == 0 || errno == EEXIST)) {
        unlink(buffer_string(&writer->path));
        buffer_truncate(&writer->path, 0);
        file_close(fd);
        fd = file_open(path, APPEND_FLAGS);
    }
    buffer_release(&shared);
    return fd;
}

void log_writer_share_among_programs(struct log_writer *writer)
{
    writer->is_for_programs = true;
}

static int open_file(struct log_writer *writer)
{
    if (writer->path.size == 0)
        return writer->is_for_programs ? open_shared_file(writer) : start_file(writer);
    int fd = file_open(buffer_string(&writer->path), APPEND_FLAGS);
    return fd < 0 && (errno == ENOENT || errno == ESTALE) ? start_file(writer) : fd;
}

static void append_line(struct log_writer *writer, int fd, struct view line)
{
    writer->is_off = writer->is_off || !append_lines(writer, fd, line);
    if (view_starts_with(line, view_of_string("{\"kind\":\"driver\"")))
        buffer_add(&writer->opening, line);
}

static bool backlog_is_full(const struct log_writer *writer)
{
    return writer->backlog.size >= LOG_BACKLOG_MAX_BYTES || writer->backlog.failed;
}

static void append_backlog(struct log_writer *writer, int fd)
{
    struct view rest = buffer_view(&writer->backlog);
    for (struct view line; text_next_field(&rest, '\n', &line) && line.size;)
        append_line(writer, fd, view_of(line.data, line.size + 1));
    if (backlog_is_full(writer)) {
        append_line(writer, fd, view_of_string(LAST_LINE));
        writer->is_off = true;
    }
    buffer_release(&writer->backlog);
}

/* `line` is empty when only the backlog is to be written. */
static void append_locked(struct log_writer *writer, struct view line)
{
    int fd = open_file(writer);
    if (fd < 0) {
        /* A host that is out of descriptors may have some again later. */
        writer->is_off = errno != EMFILE && errno != ENFILE;
        if (!writer->is_off && !backlog_is_full(writer))
            buffer_add(&writer->backlog, line);
        return;
    }
    append_backlog(writer, fd);
    if (line.size)
        append_line(writer, fd, line);
    file_close(fd);
}

void log_writer_flush(struct log_writer *writer)
{
    /* A signal handler may call exit on the very thread that holds the lock. */
    if (pthread_mutex_trylock(&writer->lock) != 0)
        return;
    if (writer->backlog.size && !writer->is_off)
        append_locked(writer, view_of_string(""));
    pthread_mutex_unlock(&writer->lock);
}

void log_writer_append(struct log_writer *writer, struct record *record)
{
    int error = errno;
    int cancel_state;
    struct view line = record_finish(record);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&writer->lock);
    if (line.size && !writer->is_off)
        append_locked(writer, line);
    pthread_mutex_unlock(&writer->lock);
    record_release(record);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
}
