#include "tools/files/allow_list.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/files/package.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

enum {
    FILE_MAX_BYTES = 1 << 20
};

struct allow_rule {
    const char *condition; /* NULL for all. */
    char *pattern;
    bool was_used;
};

static int add_rule(const char *name, struct allow_list *list, struct view rule)
{
    struct view pattern = rule, word = {0};
    const char *condition = NULL;
    if (view_contains(rule, view_of_string(":"))) {
        text_next_field(&pattern, ':', &word);
        for (size_t i = 0; i < list->condition_count; i++)
            if (options_is_choice(text_trim(word), list->conditions[i]))
                condition = list->conditions[i];
        if (!condition)
            return error_print("%s has '%.*s', but there is no condition '%.*s'", name,
                               (int)rule.size, rule.data, (int)word.size, word.data);
    }
    pattern = text_trim(pattern);
    if (!pattern.size)
        return error_print("%s has a rule that names no package or file", name);
    *ARRAY_PUSH(list->rules, list->count) = (struct allow_rule){
        .condition = condition, .pattern = strndup((const char *)pattern.data, pattern.size)};
    return EXIT_FINE;
}

static int add_file(const char *name, struct allow_list *list, struct view typed_path)
{
    char *path = strndup((const char *)typed_path.data, typed_path.size);
    struct buffer content = {0};
    int exit_code = file_read(path, FILE_MAX_BYTES, &content)
                        ? EXIT_FINE
                        : error_print("%s: cannot read %s: %s", name, path, strerror(errno));
    struct view rest = buffer_view(&content), line;
    while (!exit_code && text_next_field(&rest, '\n', &line)) {
        line = text_trim(line);
        if (line.size && line.data[0] != '#')
            exit_code = add_rule(name, list, line);
    }
    buffer_release(&content);
    free(path);
    return exit_code;
}

int allow_list_parse(const char *name, const char *text, void *list)
{
    int exit_code = *text ? EXIT_FINE : error_in_usage("%s needs a value", name);
    struct view rest = view_of_string(text), item;
    while (!exit_code && text_next_field(&rest, ',', &item)) {
        item = text_trim(item);
        exit_code = view_starts_with(item, view_of_string("@"))
                        ? add_file(name, list, view_of(item.data + 1, item.size - 1))
                        : add_rule(name, list, item);
    }
    return exit_code;
}

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

/* As for pip, _ and - are the same in a package's name. */
static bool matches_package(const char *pattern, struct package package)
{
    char *hyphenated = strdup(pattern);
    for (char *at = hyphenated; (at = strchr(at, '_'));)
        *at = '-';
    bool is_match = matches(hyphenated, package.name) || matches(hyphenated, package.product);
    free(hyphenated);
    return is_match;
}

/* Only a pattern with a separator may match folders. Otherwise "nvidia-*" would spare every file
 * of a checkout that happens to lie in nvidia-demo. */
static bool matches_path(const char *pattern, const char *path)
{
    bool names_folders = strpbrk(pattern, "/!") != NULL;
    for (const char *separator; (separator = strpbrk(path, "/!")); path = separator + 1)
        if (names_folders && matches(pattern, path))
            return true;
    return matches(pattern, path);
}

static bool matches_file(const char *pattern, const char *path)
{
    return matches_path(pattern, path) || matches_package(pattern, package_of_file(path));
}

bool allow_list_covers(struct allow_list *list, const char *condition, const char *path)
{
    bool is_covered = false;
    for (size_t i = 0; i < list->count; i++) {
        struct allow_rule *rule = &list->rules[i];
        if ((!rule->condition || strcmp(rule->condition, condition) == 0) &&
            matches_file(rule->pattern, path))
            is_covered = rule->was_used = true;
    }
    return is_covered;
}

void allow_list_finish(struct allow_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct allow_rule *rule = &list->rules[i];
        if (!rule->was_used)
            error_print("--allow %s%s%s was not needed", rule->condition ? rule->condition : "",
                        rule->condition ? ":" : "", rule->pattern);
        free(rule->pattern);
    }
    free(list->rules);
    list->rules = NULL;
    list->count = 0;
}
