/* Files of settings: `name = value` lines. Private to the settings; see docs/settings.md. */
#pragma once

#include "common/base/buffer.h"

enum config_file_place {
    CONFIG_FILE_USER,
    CONFIG_FILE_SITE,
    CONFIG_FILE_SYSTEM,
    CONFIG_FILE_COUNT
};

struct config_file {
    struct buffer path;
    struct buffer text;
    struct view rest;
    unsigned line;
    bool is_ignored;       /* It exists, and cannot be used. */
    struct buffer *faults; /* Gets a copy of each warning, as a line. */
};

/* Gives the file's path, whether or not it exists; nothing if no variable names its folder. */
void config_file_locate(enum config_file_place place, struct buffer *path);

/* False if there is none; one that cannot be used gets a warning. Release it either way. */
bool config_file_open(struct config_file *file, enum config_file_place place,
                      struct buffer *faults);
void config_file_release(struct config_file *file);

/* Gives the next line's name and value, both trimmed. In a line without "=", everything is the
 * name, and the value has NULL data. False at the end of the file. */
bool config_file_next(struct config_file *file, struct view *name, struct view *value);

/* Adds "PATH:LINE: ", for the line that was just given. */
void config_file_add_place(const struct config_file *file, struct buffer *out);

/* Prints a warning that starts with that place. */
void config_file_warn(const struct config_file *file, const char *message);

/* Whether `typed`, such as max-size, means `variable`, such as JITLENS_MAX_SIZE. */
bool config_file_names(struct view typed, const char *variable);

/* Replaces $NAME and ${NAME}. False if a variable is not set. */
bool config_file_expand(struct view text, struct buffer *out);

/* `paths` has ':' between them. */
bool config_file_paths_are_absolute(struct view paths);
