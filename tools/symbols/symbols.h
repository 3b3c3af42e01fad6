/* Finds the function, file and line of a logged stack frame, from the files on this machine. It
 * never uses the network. Files and answers are kept until the tool exits. For one thread only. */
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
    bool inlined;         /* It was inlined into the next place. */
};

struct symbols_answer {
    enum symbols_status status;
    const struct symbols_place *places; /* Innermost first. */
    size_t count;                       /* 0 unless the status is SYMBOLS_RESOLVED. */
};

/* Sets the time of the log whose frames follow. A file that has no build-id counts as changed if it
 * was written later. */
void symbols_set_log_time(time_t logged_at);

/* A frame is looked up once, and later answered from a table. */
struct symbols_answer symbols_resolve(struct symbols_frame frame);

/* "resolved", "no_symbol", "file_missing", "file_changed" or "file_damaged". */
const char *symbols_status_name(enum symbols_status status);
