/* A command's options, as a table that ends with a zeroed row. */
#pragma once

#include "common/base/buffer.h"
#include "tools/cli/errors.h"

/* As the name of a row with `is_setting`, stands for every setting. */
#define ANY_SETTING "--SETTING"

struct command_option {
    const char *name;  /* Such as "--arch". A row with no name is a heading in the help. */
    const char *value; /* Such as "LIST". NULL if it takes none; "[RUN]" if only after '='. */
    const char *help;  /* NULL hides the option. */
    char letter;       /* Its short form, or 0. */

    bool *flag; /* If not NULL, set when the option is given. */

    /* At most one of these says what else the option does. */
    const char **text; /* Receives the value, which must not be empty. */
    struct {           /* For a list of words: sets bit i of *bits for the word names[i]. */
        unsigned *bits;
        const char *const *names;
        size_t count;
    } choices;
    struct { /* For options that override each other: sets *variable to `constant`. */
        unsigned *variable;
        unsigned constant;
    } sets;
    struct { /* Gives an exit code, after a message. */
        int (*function)(const char *name, const char *value, void *target);
        void *target;
    } parse;
    bool is_setting; /* --log-dir sets JITLENS_LOG_DIR. */
};

/* Rows for a command that uses the store, or the logs. */
// clang-format off
#define OPTION_CACHE_DIR {"--cache-dir", "DIR", "Use the store in this folder", .is_setting = true}
#define OPTION_LOG_DIR {"--log-dir", "DIR", "Use the logs in this folder", .is_setting = true}
// clang-format on

/* Whether `word`, which may be NULL, is one of the table's options that give a setting. */
bool options_has_setting(const struct command_option *options, const char *word);

/* Applies the option at *next and steps over it. It reads "NAME VALUE", "NAME=VALUE" and, for a
 * letter, "-j2". Gives an exit code, after a message. */
int options_take(const struct command_option *options, char ***next);

static inline bool options_is_row(const struct command_option *option)
{
    return option && (option->name || option->help);
}

/* Whether `item` spells the word `name`. "PTX-JIT" counts as "ptx_jit". */
bool options_is_choice(struct view item, const char *name);

/* Adds "a, b, c": the words that the option accepts. */
void options_add_choices(struct buffer *out, const struct command_option *option);

/* Adds "--log-dir" for the index of JITLENS_LOG_DIR. */
void options_add_setting_name(struct buffer *out, size_t index);

/* Parsers whose target is a uint64_t, of nanoseconds or of bytes. */
int options_parse_duration(const char *name, const char *value, void *target);
int options_parse_size(const char *name, const char *value, void *target);

/* Takes the next item off a list, in which commas or blanks separate them. False at its end. */
bool options_next_item(struct view *rest, struct view *item);
