/* The kinds of value that a setting can have. Private to the settings. */
#pragma once

#include "common/base/buffer.h"

struct config_type {
    const char *expected; /* Completes "expected ...". */
    /* `text` is trimmed, unquoted and not empty. Failure leaves the field untouched. */
    bool (*parse)(struct view text, void *field);
    void (*show)(const void *field, struct buffer *out);
    void (*release)(void *field); /* Or NULL. */
    bool names_files;
    bool is_secret; /* `show` hides a part, and no message may repeat what was typed. */
};

/* For a field that is a char * from malloc. */
void config_type_show_string(const void *field, struct buffer *out);
void config_type_release_string(void *field);

extern const struct config_type config_type_mode;    /* enum mode */
extern const struct config_type config_type_folder;  /* char *, absolute */
extern const struct config_type config_type_size;    /* uint64_t */
extern const struct config_type config_type_threads; /* unsigned */
extern const struct config_type config_type_switch;  /* bool */
extern const struct config_type config_type_reuse;   /* bool, true for compatible */
extern const struct config_type config_type_notices; /* unsigned */
extern const struct config_type config_type_checks;  /* unsigned */
extern const struct config_type config_type_label;   /* char * */

extern const struct config_type config_type_paths;   /* char *, absolute, ':' between them */
extern const struct config_type config_type_file;    /* char * */
extern const struct config_type config_type_remote;  /* struct remote_address */
extern const struct config_type config_type_timeout; /* uint64_t, in nanoseconds */
extern const struct config_type config_type_expiry;  /* The same, or 0 for never. */
