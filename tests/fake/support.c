#include "tests/fake/support.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>

unsigned fake_setting(const char *name, unsigned fallback)
{
    uint64_t value = 0;
    return text_parse_u64(view_of_string(getenv(name)), &value) ? (unsigned)value : fallback;
}

void *fake_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

void fake_log_record(struct record *record)
{
    const char *path = getenv("FAKE_CUDA_TRACE");
    if (path && !fake_write_file(path, O_APPEND, record_finish(record)))
        abort();
    record_release(record);
}

void fake_log_call(const char *kind)
{
    struct record record;
    record_init(&record, kind);
    fake_log_record(&record);
}

struct quiet quiet_begin(void)
{
    struct quiet quiet = {.saved_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &quiet.cancel_state);
    getrlimit(RLIMIT_FSIZE, &quiet.file_size);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){quiet.file_size.rlim_max, quiet.file_size.rlim_max});
    return quiet;
}

void quiet_end(struct quiet quiet)
{
    setrlimit(RLIMIT_FSIZE, &quiet.file_size);
    pthread_setcancelstate(quiet.cancel_state, NULL);
    errno = quiet.saved_errno;
}

bool fake_write_file(const char *path, int flags, struct view bytes)
{
    struct quiet quiet = quiet_begin();
    int fd = file_open(path, O_WRONLY | O_CREAT | flags);
    bool written = fd >= 0 && file_write(fd, bytes);
    file_close(fd);
    quiet_end(quiet);
    return written;
}

bool fake_read_file(const char *path, struct buffer *content)
{
    struct quiet quiet = quiet_begin();
    bool read = path && file_read(path, (size_t)1 << 30, content);
    quiet_end(quiet);
    return read;
}
