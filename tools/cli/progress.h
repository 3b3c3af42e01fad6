/* Shows the progress of long work on stderr. A terminal gets one line that is redrawn; anything
 * else gets a new line every few seconds. Short work shows nothing. For one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum progress_mode {
    PROGRESS_WHEN_SLOW,
    PROGRESS_AT_ONCE,
    PROGRESS_NEVER
};

struct progress {
    uint64_t due_ns;
    bool redraws, is_drawn;
};

void progress_init(struct progress *progress, enum progress_mode mode);

/* Shows the message and the end of `subject`, if an update is due. Otherwise it only reads the
 * clock, so it can be called often. */
void progress_show(struct progress *progress, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Wipes the line. Call it before other output, and at the end. */
void progress_clear(struct progress *progress);
