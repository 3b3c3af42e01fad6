/* Names for the frames of a logged stack, from the files on this machine. Never uses the network.
 * For one thread at a time. */
#pragma once

#include "common/base/buffer.h"

#include <time.h>

/* A frame as the log has it. */
struct symbols_frame {
    const char *object;   /* NULL or empty for code in no file. */
    const char *build_id; /* NULL or empty if none was logged. */
    uint64_t address;     /* A return address, as the object's program headers count it. */
};

enum symbols_status {
    SYMBOLS_RESOLVED,
    SYMBOLS_NO_SYMBOL, /* The file is the right one, and says nothing of this address. */
    SYMBOLS_FILE_MISSING,
    SYMBOLS_FILE_CHANGED,
    SYMBOLS_FILE_DAMAGED
};

/* The strings are the user's text: escape them for their destination. */
struct symbols_place {
    const char *function; /* Demangled, or NULL. */
    const char *file;     /* Of the source, or NULL. */
    unsigned line;        /* 0 if unknown. */
    bool inlined;         /* Into the next place. */
};

struct symbols_answer {
    enum symbols_status status;
    const struct symbols_place *places; /* Innermost first. */
    size_t count;                       /* 0 unless resolved: then show object and address. */
};

struct symbols;

/* NULL when memory runs out; the other functions accept that, and resolve nothing. */
struct symbols *symbols_open(void);
void symbols_close(struct symbols *symbols);

/* A file without a build-id counts as changed if it was written after the log that names it. */
void symbols_set_log_time(struct symbols *symbols, time_t logged_at);

/* Valid until symbols_close. A frame that was seen before costs two hash look-ups. */
struct symbols_answer symbols_resolve(struct symbols *symbols, struct symbols_frame frame);

/* "resolved", "no_symbol", "file_missing", "file_changed" or "file_damaged". */
const char *symbols_status_name(enum symbols_status status);
