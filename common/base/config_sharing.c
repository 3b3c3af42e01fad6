/* The kinds of value that tell where and how entries are shared. */
#include "common/base/config_types.h"

#include "common/base/clock.h"
#include "common/base/folders.h"
#include "common/base/remote_address.h"
#include "common/base/text.h"

#include <stdlib.h>

static bool add_path(struct buffer *list, struct view typed)
{
    char *path = folders_absolute(typed);
    bool ok = path && !strchr(path, ':');
    if (ok)
        buffer_printf(list, "%s%s", list->size ? ":" : "", path);
    free(path);
    return ok && !list->failed;
}

static bool parse_paths(struct view text, void *field)
{
    struct buffer list = {0};
    bool ok = true;
    if (text_means_none(text))
        return true;
    for (struct view item; ok && text_next_field(&text, ':', &item);)
        ok = text_trim(item).size == 0 || add_path(&list, text_trim(item));
    if (ok)
        *(char **)field = (char *)list.data;
    else
        buffer_release(&list);
    return ok;
}

/* A path that cannot be resolved is kept as it is: without a key file nothing would be checked. */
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

const struct config_type config_type_paths = {.expected = "paths with ':' between them",
                                              .parse = parse_paths,
                                              .show = config_type_show_string,
                                              .release = config_type_release_string,
                                              .names_files = true};
const struct config_type config_type_file = {.expected = "a path",
                                             .parse = parse_file,
                                             .show = config_type_show_string,
                                             .release = config_type_release_string,
                                             .names_files = true};
const struct config_type config_type_remote = {
    .expected = "file:///FOLDER, redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] or none",
    .parse = parse_remote,
    .show = show_remote,
    .release = release_remote,
    .is_secret = true};
const struct config_type config_type_timeout = {
    .expected = "a time of at least 10ms, such as 500ms or 2min",
    .parse = parse_timeout,
    .show = show_duration};
const struct config_type config_type_expiry = {.expected = "a time such as 12h or 30d, or never",
                                               .parse = parse_expiry,
                                               .show = show_duration};
