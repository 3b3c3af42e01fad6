#include "tools/cli/options.h"

#include "common/base/text.h"
#include "common/config/config.h"

#include <stdlib.h>

bool options_next_item(struct view *rest, struct view *item)
{
    struct cursor cursor = {.rest = *rest};
    *item = view_of("", 0);
    while (cursor.rest.size && !item->size) {
        size_t size = 0;
        while (size < cursor.rest.size && cursor.rest.data[size] != ',' &&
               !text_is_space(cursor.rest.data[size]))
            size++;
        *item = cursor_take(&cursor, size);
        cursor_take(&cursor, cursor.rest.size ? 1 : 0);
    }
    *rest = cursor.rest;
    return item->size > 0;
}

int options_parse_duration(const char *name, const char *value, void *target)
{
    if (text_parse_duration(view_of_string(value), 0, target))
        return EXIT_FINE;
    return error_print("%s is '%s', expected a time such as 50ms, 1.5s, 2min or 30d", name, value);
}

int options_parse_size(const char *name, const char *value, void *target)
{
    if (text_parse_size(view_of_string(value), target))
        return EXIT_FINE;
    return error_print("%s is '%s', expected a size such as 500M, 20G or 1.5GiB", name, value);
}

void options_add_choices(struct buffer *out, const struct command_option *option)
{
    for (size_t i = 0; i < option->choices.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", option->choices.names[i]);
}

bool options_is_choice(struct view item, const char *name)
{
    if (item.size != strlen(name))
        return false;
    for (size_t i = 0; i < item.size; i++)
        if ((item.data[i] == '-' ? '_' : text_lower(item.data[i])) != name[i])
            return false;
    return true;
}

static bool take_choice(const struct command_option *option, struct view item)
{
    for (size_t i = 0; i < option->choices.count; i++) {
        if (options_is_choice(item, option->choices.names[i])) {
            *option->choices.bits |= 1U << i;
            return true;
        }
    }
    return false;
}

static int take_choices(const struct command_option *option, const char *list)
{
    struct view rest = view_of_string(list), item;
    options_next_item(&rest, &item);
    while (take_choice(option, item))
        if (!options_next_item(&rest, &item))
            return EXIT_FINE;
    struct buffer expected = {0};
    options_add_choices(&expected, option);
    error_print("%s has '%.*s', expected some of %s", option->name, (int)item.size,
                (const char *)item.data, buffer_string(&expected));
    buffer_release(&expected);
    return EXIT_BAD_INPUT;
}

void options_add_setting_name(struct buffer *out, size_t index)
{
    buffer_add_string(out, "--");
    for (const char *at = config_name(index) + strlen("JITLENS_"); *at; at++)
        buffer_printf(out, "%c", *at == '_' ? '-' : text_lower((uint8_t)*at));
}

/* config_count() if `name` is the option of no setting. */
static size_t find_setting(struct view name)
{
    struct buffer spelt = {0};
    size_t index = 0;
    for (; index < config_count(); index++) {
        buffer_truncate(&spelt, 0);
        options_add_setting_name(&spelt, index);
        if (view_equal(buffer_view(&spelt), name))
            break;
    }
    buffer_release(&spelt);
    return index;
}

/* Takes the word at *next as a value. NULL in "--html --json", where the value was forgotten. */
static const char *take_value(char ***next)
{
    return **next && strncmp(**next, "--", 2) != 0 ? *(*next)++ : NULL;
}

/* The value goes into the environment, where child processes find it too. */
static int take_setting(const char *word, char ***next)
{
    int length = (int)strcspn(word, "=");
    size_t index = find_setting(view_of(word, (size_t)length));
    if (index == config_count())
        return error_in_usage("unknown option '%.*s'", length, word);
    const char *value = word[length] ? word + length + 1 : take_value(next);
    if (!value)
        return error_in_usage("%s needs a value", word);
    const char *expected = config_check(index, value);
    if (expected && config_is_secret(index))
        return error_print("%.*s is not valid, expected %s", length, word, expected);
    if (expected)
        return error_print("%.*s is '%s', expected %s", length, word, value, expected);
    setenv(config_name(index), value, 1);
    return EXIT_FINE;
}

/* What follows the option's name in `word`, such as "=90" or ""; NULL if it is another option. */
static const char *match(const struct command_option *option, const char *word)
{
    if (!option->name)
        return NULL;
    if (strcmp(option->name, ANY_SETTING) == 0)
        return "";
    if (option->letter && word[1] == option->letter)
        return !word[2] || option->value ? word + 2 : NULL;
    if (!view_starts_with(view_of_string(word), view_of_string(option->name)))
        return NULL;
    const char *rest = word + strlen(option->name);
    return !*rest || (*rest == '=' && option->value) ? rest : NULL;
}

bool options_has_setting(const struct command_option *options, const char *word)
{
    for (; word && *word == '-' && options_is_row(options); options++)
        if (match(options, word))
            return options->is_setting;
    return false;
}

static int apply_value(const struct command_option *option, const char *value)
{
    if (option->parse.function)
        return option->parse.function(option->name, value, option->parse.target);
    if (option->choices.count)
        return take_choices(option, value);
    *option->text = value;
    return *value ? EXIT_FINE : error_in_usage("%s needs a value", option->name);
}

int options_take(const struct command_option *options, char ***next)
{
    const char *word = *(*next)++;
    const char *rest = NULL;
    const struct command_option *option = options;
    while (options_is_row(option) && !(rest = match(option, word)))
        option++;
    if (!rest)
        return error_in_usage("unknown option '%s'", word);
    if (option->is_setting)
        return take_setting(word, next);
    if (option->flag)
        *option->flag = true;
    if (option->sets.variable)
        *option->sets.variable = option->sets.constant;

    if (*rest)
        return apply_value(option, rest + (*rest == '='));
    if (!option->value || *option->value == '[')
        return EXIT_FINE;
    const char *value = take_value(next);
    return apply_value(option, value ? value : "");
}
