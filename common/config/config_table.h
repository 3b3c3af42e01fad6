/* The table of settings. Private to this folder; config.h has the same facts by index. */
#pragma once

#include "common/config/config.h"

/* A kind of value. config_types.c defines those below; the comments give the type of the field. */
struct config_type {
    const char *expected; /* Completes "expected ...". */
    /* `text` is trimmed, unquoted and not empty. Failure leaves the field untouched. */
    bool (*parse)(struct view text, void *field);
    void (*show)(const void *field, struct buffer *out);
    void (*release)(void *field); /* Or NULL. */
    bool names_files;
    bool is_secret; /* `show` hides a part, and no message may repeat what was typed. */
};

extern const struct config_type config_type_mode;     /* enum mode */
extern const struct config_type config_type_folder;   /* char *, absolute */
extern const struct config_type config_type_size;     /* uint64_t */
extern const struct config_type config_type_threads;  /* unsigned */
extern const struct config_type config_type_switch;   /* bool */
extern const struct config_type config_type_reuse;    /* bool, true for compatible */
extern const struct config_type config_type_notices;  /* unsigned */
extern const struct config_type config_type_checks;   /* unsigned */
extern const struct config_type config_type_programs; /* unsigned */
extern const struct config_type config_type_label;    /* char * */
extern const struct config_type config_type_name;     /* The same, but "none" is no name. */
extern const struct config_type config_type_paths;    /* char *, absolute, ':' between them */
extern const struct config_type config_type_file;     /* char * */
extern const struct config_type config_type_remote;   /* struct remote_address */
extern const struct config_type config_type_token;    /* char * */
extern const struct config_type config_type_timeout;  /* uint64_t, in nanoseconds */
extern const struct config_type config_type_expiry;   /* The same, or 0 for never. */

struct setting {
    const char *name;
    const struct config_type *type;
    size_t offset;
    const char *default_text; /* NULL if the default is zero, or is worked out in config.c. */
    const char *help;
};

/* It has config_count() rows. */
extern const struct setting config_table[];

static inline void *config_field(struct config *config, const struct setting *setting)
{
    return (char *)config + setting->offset;
}

/* A value without blanks and a pair of quotes around it. Docker's and systemd's environment files
 * pass on quotes and carriage returns. */
struct view config_unwrap(struct view typed);
