#include "common/base/config_types.h"

#include "common/base/array.h"
#include "common/base/config.h"
#include "common/base/folders.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    MAX_THREADS = 4096,
    MAX_LABEL_BYTES = 200
};

static const char *const mode_names[] = {
    [MODE_CACHE] = "cache",
    [MODE_READONLY] = "readonly",
    [MODE_OBSERVE] = "observe",
    [MODE_OFF] = "off",
};

const char *config_mode_name(enum mode mode)
{
    return mode_names[mode];
}

static bool parse_mode(struct view text, void *field)
{
    if (text_is_word(text, "read-only"))
        text = view_of_string(mode_names[MODE_READONLY]);
    for (size_t i = 0; i < ARRAY_COUNT(mode_names); i++) {
        if (text_is_word(text, mode_names[i])) {
            *(enum mode *)field = (enum mode)i;
            return true;
        }
    }
    return false;
}

static void show_mode(const void *field, struct buffer *out)
{
    buffer_add_string(out, config_mode_name(*(const enum mode *)field));
}

static bool parse_threads(struct view text, void *field)
{
    uint64_t count = 0;
    if (!text_is_word(text, "auto") && (!text_parse_u64(text, &count) || count > MAX_THREADS))
        return false;
    *(unsigned *)field = (unsigned)count;
    return true;
}

static void show_threads(const void *field, struct buffer *out)
{
    unsigned count = *(const unsigned *)field;
    if (count)
        buffer_printf(out, "%u", count);
    else
        buffer_add_string(out, "auto");
}

static bool parse_size(struct view text, void *field)
{
    if (!text_is_word(text, "unlimited") && !text_is_word(text, "none"))
        return text_parse_size(text, field);
    *(uint64_t *)field = 0;
    return true;
}

/* In the largest unit that keeps it exact. */
static void show_size(const void *field, struct buffer *out)
{
    static const char *const units[] = {"B", "K", "M", "G", "T"};
    uint64_t amount = *(const uint64_t *)field;
    size_t unit = 0;
    for (; amount && amount % 1024 == 0 && unit + 1 < ARRAY_COUNT(units); unit++)
        amount /= 1024;
    if (amount)
        buffer_printf(out, "%llu%s", (unsigned long long)amount, units[unit]);
    else
        buffer_add_string(out, "unlimited");
}

static bool parse_switch(struct view text, void *field)
{
    static const char *const words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
        if (text_is_word(text, words[i])) {
            *(bool *)field = i % 2;
            return true;
        }
    }
    return false;
}

static void show_switch(const void *field, struct buffer *out)
{
    buffer_add_string(out, *(const bool *)field ? "on" : "off");
}

static bool parse_reuse(struct view text, void *field)
{
    if (!text_is_word(text, "exact") && !text_is_word(text, "compatible"))
        return false;
    *(bool *)field = text_is_word(text, "compatible");
    return true;
}

static void show_reuse(const void *field, struct buffer *out)
{
    buffer_add_string(out, *(const bool *)field ? "compatible" : "exact");
}

/* The word at index i stands for bit i. NULL ends a list. */
static const char *const notice_words[] = {"failures", "slow", NULL};
static const char *const check_words[] = {"tensormap", NULL};

/* The bits that one word of a list sets; a switch's word sets all or none. */
static bool parse_list_word(struct view word, const char *const *words, unsigned *bits)
{
    bool all = text_is_word(word, "all");
    bool is_known = all || text_is_word(word, "none") || parse_switch(word, &all);
    for (unsigned i = 0; words[i]; i++) {
        if (all || text_is_word(word, words[i])) {
            *bits |= 1U << i;
            is_known = true;
        }
    }
    return is_known;
}

static bool parse_list(struct view text, const char *const *words, void *field)
{
    unsigned bits = 0;
    for (struct view part; text_next_field(&text, ',', &part);)
        for (struct view word; text_next_word(&part, &word);)
            if (!parse_list_word(word, words, &bits))
                return false;
    *(unsigned *)field = bits;
    return true;
}

static void show_list(unsigned bits, const char *const *words, struct buffer *out)
{
    if (!bits)
        buffer_add_string(out, "off");
    for (unsigned i = 0; words[i]; i++)
        if (bits >> i & 1)
            buffer_printf(out, "%s%s", words[i], bits >> i > 1 ? "," : "");
}

static bool parse_notices(struct view text, void *field)
{
    return parse_list(text, notice_words, field);
}

static void show_notices(const void *field, struct buffer *out)
{
    show_list(*(const unsigned *)field, notice_words, out);
}

static bool parse_checks(struct view text, void *field)
{
    return parse_list(text, check_words, field);
}

static void show_checks(const void *field, struct buffer *out)
{
    show_list(*(const unsigned *)field, check_words, out);
}

static bool keep_string(char *text, void *field)
{
    if (text)
        *(char **)field = text;
    return text != NULL;
}

static bool parse_folder(struct view text, void *field)
{
    return keep_string(folders_absolute(text), field);
}

static bool parse_label(struct view text, void *field)
{
    return text.size <= MAX_LABEL_BYTES &&
           keep_string(strndup((const char *)text.data, text.size), field);
}

void config_type_show_string(const void *field, struct buffer *out)
{
    buffer_add_string(out, *(char *const *)field);
}

void config_type_release_string(void *field)
{
    free(*(char **)field);
}

const struct config_type config_type_mode = {
    .expected = "cache, readonly, observe or off", .parse = parse_mode, .show = show_mode};
const struct config_type config_type_folder = {
    .expected = "a path under 4096 bytes, with HOME set if it starts with ~",
    .parse = parse_folder,
    .show = config_type_show_string,
    .release = config_type_release_string,
    .names_files = true};
const struct config_type config_type_size = {.expected =
                                                 "a size such as 500M, 20G or 1.5GiB, or unlimited",
                                             .parse = parse_size,
                                             .show = show_size};
const struct config_type config_type_threads = {
    .expected = "auto or a whole number up to 4096", .parse = parse_threads, .show = show_threads};
const struct config_type config_type_switch = {
    .expected = "on or off", .parse = parse_switch, .show = show_switch};
const struct config_type config_type_label = {.expected = "a name of at most 200 bytes",
                                              .parse = parse_label,
                                              .show = config_type_show_string,
                                              .release = config_type_release_string};
const struct config_type config_type_notices = {.expected = "off, or a list of failures and slow",
                                                .parse = parse_notices,
                                                .show = show_notices};
const struct config_type config_type_checks = {
    .expected = "off or tensormap", .parse = parse_checks, .show = show_checks};
const struct config_type config_type_reuse = {
    .expected = "exact or compatible", .parse = parse_reuse, .show = show_reuse};
