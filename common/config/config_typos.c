#include "common/config/config_typos.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/suggestion.h"
#include "common/base/text.h"
#include "common/config/config.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PREFIX "JITLENS_"

enum {
    MAX_DISTANCE = 2
};

/* Names that other caches have taught people, and what does their job here. */
static const struct {
    const char *typed, *meant;
} habits[] = {
    {"DISABLE", "MODE=off"},       {"DISABLED", "MODE=off"},      {"CACHE_DISABLE", "MODE=off"},
    {"READONLY", "MODE=readonly"}, {"DIR", "CACHE_DIR"},          {"CACHE_PATH", "CACHE_DIR"},
    {"CACHE_SIZE", "MAX_SIZE"},    {"CACHE_MAXSIZE", "MAX_SIZE"}, {"LOGFILE", "LOG_DIR"},
    {"REMOTE_STORAGE", "REMOTE"},
};

const char *config_typos_nearest(struct view typed)
{
    for (size_t i = 0; i < ARRAY_COUNT(habits); i++)
        if (text_is_word(typed, habits[i].typed))
            return habits[i].meant;
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < config_count(); i++)
        suggestion_offer(&suggestion, config_name(i) + strlen(PREFIX));
    return suggestion.best;
}

static bool mentions(struct view text, const char *word)
{
    struct view part;
    for (size_t i = 0; view_slice(text, i, strlen(word), &part); i++)
        if (text_is_word(part, word))
            return true;
    return false;
}

static bool is_near(struct view typed, const char *name)
{
    struct suggestion suggestion = {.typed = typed};
    suggestion_offer(&suggestion, name);
    return suggestion.best && suggestion.distance <= MAX_DISTANCE;
}

static const char *const key_words[] = {"key", "secret", "sign", "hmac"};

static bool is_near_key_file(struct view name)
{
    return is_near(name, "KEY_FILE") || is_near(name, PREFIX "KEY_FILE");
}

bool config_typos_suggest_key_file(struct view typed)
{
    for (size_t i = 0; i < ARRAY_COUNT(key_words); i++)
        if (mentions(typed, key_words[i]))
            return true;
    struct view name = typed;
    text_next_word(&typed, &name);
    return is_near_key_file(name);
}

static bool starts_with_word(struct view text, const char *word)
{
    struct view start;
    return view_slice(text, 0, strlen(word), &start) && text_is_word(start, word);
}

/* Other programs set variables too, so this is stricter than for a line of our own file. Kubernetes
 * sets JITLENS_VALKEY_PORT for a service called jitlens-valkey. */
static bool variable_suggests_key_file(struct view name)
{
    if (!starts_with_word(name, "jitlens"))
        return mentions(name, "key") && is_near(name, PREFIX "KEY_FILE");
    for (struct view rest = name, part; text_next_field(&rest, '_', &part);)
        for (size_t i = 0; i < ARRAY_COUNT(key_words); i++)
            if (starts_with_word(part, key_words[i]))
                return true;
    return is_near_key_file(name);
}

static bool is_setting(struct view name)
{
    for (size_t i = 0; i < config_count(); i++)
        if (view_equal(name, view_of_string(config_name(i))))
            return true;
    return false;
}

struct view config_typos_key_variable(void)
{
    for (char **entry = environ; entry && *entry && !getauxval(AT_SECURE); entry++) {
        struct view name = view_of(*entry, strcspn(*entry, "="));
        if (variable_suggests_key_file(name) && !is_setting(name))
            return name;
    }
    return (struct view){0};
}

/* The setting that a misspelt NAME=VALUE was meant for, or NULL. A JITLENS_ variable that resembles
 * no setting is left alone, since a user's script may have defined it. */
static const char *meant_by(const char *entry, struct view *name)
{
    struct view rest = view_of_string(entry);
    struct view typed;
    if (!text_next_field(&rest, '=', name) || !view_starts_with(*name, view_of_string(PREFIX)) ||
        !view_slice(*name, strlen(PREFIX), name->size - strlen(PREFIX), &typed))
        return NULL;
    const char *meant = config_typos_nearest(typed);
    return meant && !view_equal(typed, view_of_string(meant)) ? meant : NULL;
}

void config_typos_warn(void)
{
    for (char **entry = environ; entry && *entry && !getauxval(AT_SECURE); entry++) {
        struct view name;
        const char *meant = meant_by(*entry, &name);
        if (!meant)
            continue;
        struct buffer message = {0};
        buffer_printf(&message, "%.*s is no setting; did you mean " PREFIX "%s?", (int)name.size,
                      (const char *)name.data, meant);
        file_warn(buffer_string(&message));
        buffer_release(&message);
    }
}
