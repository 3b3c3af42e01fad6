/* What both stand-in libraries share: their variables, the call log, and files. */
#pragma once

#include "common/base/buffer.h"
#include "common/log/record.h"

#include <sys/resource.h>

/* The variable as a number, or `fallback` when it is unset or no number. */
unsigned fake_setting(const char *name, unsigned fallback);

/* Zeroed memory. Aborts when there is none. */
void *fake_allocate(size_t size);

/* Appends the record to the call log and releases it. */
void fake_log_record(struct record *record);
void fake_log_call(const char *kind);

/* Between these two the stand-in changes no errno, is not cancelled and ignores the soft limit on
 * file size. Whatever a test sees of the three is then the shim's doing. */
struct quiet {
    int saved_errno;
    int cancel_state;
    struct rlimit file_size;
};

struct quiet quiet_begin(void);
void quiet_end(struct quiet quiet);

/* `flags` is O_APPEND or O_TRUNC. */
bool fake_write_file(const char *path, int flags, struct view bytes);
bool fake_read_file(const char *path, struct buffer *content);
