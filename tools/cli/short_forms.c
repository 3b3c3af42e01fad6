#include "tools/cli/short_forms.h"

#include "common/base/array.h"
#include "common/base/suggestion.h"

#include <stdlib.h>

enum {
    MAX_SPELLINGS = 3,
    MAX_MEANING_WORDS = 3
};

static const struct short_form {
    const char *spellings[MAX_SPELLINGS];
    const char *meaning[MAX_MEANING_WORDS];
} forms[] = {
    {{"-s", "--show-stats", "stats"}, {"cache", "stats"}},
    {{"-z", "--zero-stats", "zero"}, {"cache", "zero"}},
    {{"-C", "--clear", "clear"}, {"cache", "clear"}},
    {{"-p", "--show-config"}, {"config"}},
    {{"-k", "--get-config"}, {"config", "get"}},
    {{"-o", "--set-config"}, {"config", "set"}},
    {{"-M"}, {"config", "set", "max_size"}},
};

static const struct short_form *find_form(const char *word)
{
    for (const struct short_form *form = forms; form < forms + ARRAY_COUNT(forms); form++)
        for (size_t i = 0; i < MAX_SPELLINGS && form->spellings[i]; i++)
            if (strcmp(form->spellings[i], word) == 0)
                return form;
    return NULL;
}

/* `first` ends at a NULL, or after MAX_MEANING_WORDS. */
static char **join(const char *const *first, char **rest)
{
    static char **joined;
    size_t rest_count = 0, count = 0;
    while (rest[rest_count])
        rest_count++;
    joined = (char **)calloc(MAX_MEANING_WORDS + rest_count + 1, sizeof(*joined));
    for (; count < MAX_MEANING_WORDS && first[count]; count++)
        joined[count] = (char *)first[count];
    while (*rest)
        joined[count++] = *rest++;
    return joined;
}

/* For "-M5G" and "--get-config=mode". Leaves only the value in *word. */
static const struct short_form *find_form_with_value(char **word)
{
    bool is_long = strncmp(*word, "--", 2) == 0;
    size_t length = is_long ? strcspn(*word, "=") : 2;
    if (**word != '-' || strlen(*word) <= length)
        return NULL;
    char *spelling = strndup(*word, length);
    const struct short_form *form = find_form(spelling);
    free(spelling);
    if (form)
        *word += length + is_long;
    return form;
}

char **short_forms_expand(char **words)
{
    const struct short_form *form = find_form(*words);
    if (form)
        return join(form->meaning, words + 1);
    form = find_form_with_value(words);
    if (form)
        return join(form->meaning, words);
    /* A name without a slash is never run, since it may be a mistyped command. */
    if (**words != '-' && strchr(*words, '/'))
        return join((const char *[MAX_MEANING_WORDS]){"run"}, words);
    return words;
}

int short_forms_suggest(const struct command *const *commands, const char *word)
{
    struct suggestion suggestion = {.typed = view_of_string(word)};
    for (; *commands; commands++) {
        if ((*commands)->actions && command_find((*commands)->actions, word))
            return error_print("'%s' is not a command; did you mean '%s %s'?", word,
                               (*commands)->name, word);
        suggestion_offer(&suggestion, (*commands)->name);
    }
    suggestion_offer(&suggestion, "stats");
    suggestion_offer(&suggestion, "clear");
    if (suggestion.best)
        return error_print("'%s' is not a command; did you mean '%s'?", word, suggestion.best);
    if (*word == '-' || !*word)
        return error_print("'%s' is not a command; see 'jitlens --help'", word);
    return error_print("'%s' is not a command; see 'jitlens --help', or run it as a program "
                       "with 'jitlens run %s'",
                       word, word);
}
