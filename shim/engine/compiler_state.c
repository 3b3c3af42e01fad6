#include "shim/engine/compiler_state.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "shim/engine/engine.h"

/* The X options pass anything on to LLVM. The others were found by trial. */
static const char *const lasting_options[] = {
    "Xnvvm",    "Xopt",          "Xllc",     "Xlnk",
    "Xlto",     "inline-info",   "opt-info", "optimization-info",
    "restrict", "new-nvvm-remat"};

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
    static const char separators[] = "=\" \t\n\v\f\r";
    while (*(option += strspn(option, separators))) {
        struct view word = view_of(option, strcspn(option, separators));
        if (is_lasting(*previous, word))
            return true;
        *previous = word;
        option += word.size;
    }
    return false;
}

enum reason compiler_state_check(atomic_bool *is_altered, size_t count, const char *const *options)
{
    struct view previous = {0};
    for (size_t i = 0; options && i < count; i++)
        if (options[i] && holds_lasting(options[i], &previous))
            *is_altered = true;
    if (*is_altered)
        return REASON_LASTING_OPTION;
    if (*engine.preload->has_missed_compiler) /* That call may have had such an option. */
        return REASON_LOADER_BUSY;
    return engine.preload->early_variables_changed() ? REASON_LATE_VARIABLE : REASON_NONE;
}
