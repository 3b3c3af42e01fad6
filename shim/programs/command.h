/* One run of a compiler program, as its command line describes it. */
#pragma once

#include "common/base/buffer.h"
#include "shim/programs/compiler.h"

enum {
    COMMAND_MAX_FILES = 10
};

/* A file whose name stays out of the key. */
struct command_file {
    enum option_role role;
    const char *path;
    char label[32]; /* For people: the option that named it, "the source" or "the output". */
};

/* Borrows from `argv`. It is never released, since it describes the process itself. */
struct command {
    const struct compiler *compiler;
    char **argv;
    const char *source;      /* The file that is compiled; the first, if there are several. */
    const char *source_name; /* For people. */
    struct buffer archs;     /* Such as "sm_80, sm_90". */
    struct buffer options;   /* All that enters the key as it is spelt, each followed by a NUL. */
    size_t source_position;  /* Within `options`, since order can matter. */
    struct command_file files[COMMAND_MAX_FILES];
    size_t file_count;
    enum reason bypass;
    bool makes_object; /* Which will be linked with others. */
    bool is_host_step;
    bool makes_module_id; /* See module_id.h. */
};

/* False if the run compiles no GPU code, as under --version. */
bool command_read(struct command *command, const struct compiler *compiler, char **argv);

static inline bool command_file_is_output(const struct command_file *file)
{
    return file->role == OPTION_OUTPUT || file->role == OPTION_TEXT_OUTPUT;
}

/* The rest is for compiler.complete. */

/* Whether `word`, up to any "=", is among blank-separated `names` as option_row has them. */
bool command_is_among(const char *word, const char *names);

/* The value of the last of these options, "" if it has none, or NULL if there is no such option. */
const char *command_find(const struct command *command, const char *names);

/* The last file in that role, or NULL. */
struct command_file *command_file_in(struct command *command, enum option_role role);

void command_add_file(struct command *command, struct command_file file);

/* Keeps the first reason. */
void command_bypass(struct command *command, enum reason reason);
