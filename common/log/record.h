/* Builds one line of JSON. Strings may hold any bytes: each that is not UTF-8 becomes U+FFFD. */
#pragma once

#include "common/base/buffer.h"
#include "common/log/schema.h"

enum {
    RECORD_MAX_STRING_BYTES = 16384 /* A longer string is cut here, and "..." is added. */
};

struct record {
    struct buffer text;
};

/* Starts {"kind": kind. */
void record_init(struct record *record, const char *kind);
void record_release(struct record *record);

/* `name` is NULL for an element of an array. A NULL string adds nothing. */
void record_string(struct record *record, const char *name, const char *value);
void record_text(struct record *record, const char *name, struct view value);
void record_number(struct record *record, const char *name, uint64_t value);
void record_bool(struct record *record, const char *name, bool value);
void record_null(struct record *record, const char *name);

void record_begin_array(struct record *record, const char *name);
void record_end_array(struct record *record);
void record_begin_object(struct record *record, const char *name);
void record_end_object(struct record *record);

/* Closes the object and returns the line, with its newline; empty if memory ran out. */
struct view record_finish(struct record *record);
