/* How each kind of value that a setting can have is parsed and shown. */
#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/config/config_table.h"
#include "common/host/folders.h"
#include "common/remote/schemes.h"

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
static const char *const program_words[] = {"nvcc", "cicc", "ptxas", "clang", NULL};

/* Sets the bit of one word in a list. Words such as "on" and "off" set all bits or none. */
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

static bool parse_programs(struct view text, void *field)
{
    return parse_list(text, program_words, field);
}

static void show_programs(const void *field, struct buffer *out)
{
    unsigned bits = *(const unsigned *)field;
    if (bits == 0 || bits == (1U << (ARRAY_COUNT(program_words) - 1)) - 1)
        buffer_add_string(out, bits ? "all" : "none");
    else
        show_list(bits, program_words, out);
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

static bool parse_name(struct view text, void *field)
{
    return text_means_none(text) || parse_label(text, field);
}

static void show_string(const void *field, struct buffer *out)
{
    buffer_add_string(out, *(char *const *)field);
}

static void release_string(void *field)
{
    free(*(char **)field);
}

static bool add_path(struct buffer *list, struct view typed)
{
    char *path = folders_absolute(typed);
    bool ok = path && !strchr(path, ':');
    if (ok)
        buffer_printf(list, "%s%s", list->size ? ":" : "", path);
    free(path);
    return ok && !list->failed;
}

/* A colon ends a path. So does a comma before an absolute path, since other lists take commas. */
static bool next_path(struct view *rest, struct view *path)
{
    for (size_t i = 0; i < rest->size && rest->data[i] != ':'; i++) {
        struct view next = view_of(rest->data + i + 1, rest->size - i - 1);
        if (rest->data[i] == ',' && (view_starts_with(text_trim(next), view_of_string("/")) ||
                                     view_starts_with(text_trim(next), view_of_string("~/")))) {
            *path = view_of(rest->data, i);
            *rest = next;
            return true;
        }
    }
    return text_next_field(rest, ':', path);
}

static bool parse_paths(struct view text, void *field)
{
    struct buffer list = {0};
    bool ok = true;
    if (text_means_none(text))
        return true;
    for (struct view item; ok && next_path(&text, &item);)
        ok = text_trim(item).size == 0 || add_path(&list, text_trim(item));
    if (ok)
        *(char **)field = (char *)list.data;
    else
        buffer_release(&list);
    return ok;
}

/* A path that cannot be resolved is kept as typed. Dropping a key file would turn checking off. */
static bool parse_file(struct view text, void *field)
{
    if (text_means_none(text))
        return true;
    char *path = folders_absolute(text);
    *(char **)field = path ? path : strndup((const char *)text.data, text.size);
    return *(char **)field != NULL;
}

static bool parse_remote(struct view text, void *field)
{
    return text_means_none(text) || remote_address_parse(text, field);
}

static void show_remote(const void *field, struct buffer *out)
{
    remote_address_show(field, out);
}

static void release_remote(void *field)
{
    remote_address_release(field);
}

/* It goes into a header line. People paste it with the word Bearer too. */
static bool parse_token(struct view text, void *field)
{
    struct view token = {0};
    if (text_means_none(text))
        return true;
    if (text_next_word(&text, &token) && text_is_word(token, "bearer"))
        text_next_word(&text, &token);
    for (size_t i = 0; i < token.size; i++)
        if (token.data[i] <= ' ' || token.data[i] > '~')
            return false;
    return token.size && !text.size &&
           (*(char **)field = strndup((const char *)token.data, token.size));
}

static void show_token(const void *field, struct buffer *out)
{
    buffer_add_string(out, *(char *const *)field ? "***" : "");
}

static bool parse_time(struct view text, uint64_t bare_ns, void *field)
{
    uint64_t duration_ns = 0;
    if (!text_parse_duration(text, bare_ns, &duration_ns) || duration_ns < 10 * NS_PER_MS)
        return false;
    *(uint64_t *)field = duration_ns - duration_ns % NS_PER_MS;
    return true;
}

static bool parse_timeout(struct view text, void *field)
{
    return parse_time(text, NS_PER_S, field);
}

static bool parse_expiry(struct view text, void *field)
{
    return text_is_word(text, "never") || text_means_none(text) || text_is_word(text, "0") ||
           parse_time(text, 0, field);
}

/* In the largest unit that keeps it exact. */
static void show_duration(const void *field, struct buffer *out)
{
    static const struct {
        const char *name;
        uint64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}, {"ms", 1}};
    uint64_t duration_ms = *(const uint64_t *)field / NS_PER_MS;
    size_t i = 0;
    while (duration_ms % units[i].ms)
        i++;
    if (duration_ms)
        buffer_printf(out, "%llu%s", (unsigned long long)(duration_ms / units[i].ms),
                      units[i].name);
    else
        buffer_add_string(out, "never");
}

#define TYPE(name, text, ...) \
    const struct config_type config_type_##name = {text, parse_##name, __VA_ARGS__}
#define PATH_MEMBERS show_string, release_string, .names_files = true

TYPE(mode, "cache, readonly, observe or off", .show = show_mode);
TYPE(folder, "a path under 4096 bytes, with HOME set if it starts with ~", PATH_MEMBERS);
TYPE(file, "a path", PATH_MEMBERS);
TYPE(paths, "paths with ':' between them", PATH_MEMBERS);
TYPE(size, "a size such as 500M, 20G or 1.5GiB, or unlimited", .show = show_size);
TYPE(threads, "auto or a whole number up to 4096", .show = show_threads);
TYPE(switch, "on or off", .show = show_switch);
TYPE(reuse, "exact or compatible", .show = show_reuse);
TYPE(notices, "off, or a list of failures and slow", .show = show_notices);
TYPE(checks, "off or tensormap", .show = show_checks);
TYPE(programs, "all, none, or a list of nvcc, cicc, ptxas and clang", .show = show_programs);
TYPE(label, "a name of at most 200 bytes", .show = show_string, .release = release_string);
TYPE(name, "a name of at most 200 bytes, or none", .show = show_string, .release = release_string);
TYPE(remote, REMOTE_SYNTAXES "or none", show_remote, release_remote, .is_secret = true);
TYPE(token, "one word of ASCII, or none", show_token, release_string, .is_secret = true);
TYPE(timeout, "a time of at least 10ms, such as 500ms or 2min", .show = show_duration);
TYPE(expiry, "a time such as 12h or 30d, or never", .show = show_duration);
