#include "shim/core/compiler_state.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    MAX_ENVIRONMENT_BYTES = 16 << 20
};

/* The first ones pass anything on to LLVM. */
static const char *const lasting_options[] = {
    "Xnvvm", "Xopt", "Xllc", "Xlnk", "Xlto", "inline-info", "opt-info", "optimization-info"};

static bool is_option(struct view word, const char *name)
{
    size_t dashes = view_starts_with(word, view_of_string("--")) ? 2 : 1;
    return view_starts_with(word, view_of_string("-")) &&
           view_equal(view_of(word.data + dashes, word.size - dashes), view_of_string(name));
}

static bool is_lasting(struct view previous, struct view word)
{
    for (size_t i = 0; i < ARRAY_COUNT(lasting_options); i++)
        if (is_option(word, lasting_options[i]))
            return true;
    return (is_option(previous, "Ofc") || is_option(previous, "Ofast-compile")) &&
           text_is_word(word, "mid");
}

/* A value follows its option's name after "=" or a blank, or as the next option. */
static bool holds_lasting(const char *option, struct view *previous)
{
    static const char separators[] = "= \t\"";
    while (*(option += strspn(option, separators))) {
        struct view word = view_of(option, strcspn(option, separators));
        if (is_lasting(*previous, word))
            return true;
        *previous = word;
        option += word.size;
    }
    return false;
}

enum reason compiler_state_note_options(atomic_bool *is_altered, size_t count,
                                        const char *const *options)
{
    struct view previous = {0};
    for (size_t i = 0; options && i < count; i++)
        if (options[i] && holds_lasting(options[i], &previous))
            *is_altered = true;
    return *is_altered ? REASON_LASTING_OPTION : REASON_NONE;
}

/* Empty if it cannot be read. Threads race, and one copy is kept. */
static struct view first_environment(void)
{
    static struct buffer *_Atomic known;
    struct buffer *none = NULL;
    struct buffer *made = known ? NULL : calloc(1, sizeof(*made));
    if (made && !(file_read("/proc/self/environ", MAX_ENVIRONMENT_BYTES, made) &&
                  atomic_compare_exchange_strong(&known, &none, made))) {
        buffer_release(made);
        free(made);
    }
    const struct buffer *environment = known;
    return environment ? buffer_view(environment) : (struct view){0};
}

static bool is_as_at_first(struct view environment, const char *name)
{
    const char *now = getenv(name);
    for (struct view value; text_next_field(&environment, '\0', &value);) {
        struct view its_name = {0};
        text_next_field(&value, '=', &its_name);
        if (view_equal(its_name, view_of_string(name)))
            return now && view_equal(value, view_of_string(now));
    }
    return !now;
}

enum reason compiler_state_check_variables(const char *const *names)
{
    struct view environment = first_environment();
    for (; *names; names++)
        if (!is_as_at_first(environment, *names))
            return REASON_LATE_VARIABLE;
    return REASON_NONE;
}
