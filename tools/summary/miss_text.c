#include "tools/summary/miss_text.h"

#include "common/base/array.h"

#include <inttypes.h>

enum {
    LONGEST_PATH_DETAIL = 56 /* What fits on the line after the count and the cause. */
};

static const char *words_for(const char *cause)
{
    static const struct {
        const char *cause;
        const char *words;
    } rows[] = {
        {"never_seen", "never seen"},
        {"name_expression", "name expression"},
        {"evicted", "evicted: stored before, but the result is gone"},
        {"concurrent", "concurrent: another thread or process compiled it too"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++)
        if (strcmp(rows[i].cause, cause) == 0)
            return rows[i].words;
    return cause;
}

/* The end of a path says the most, so a long one loses its first folders. */
static const char *without_first_folders(const char *detail)
{
    if ((detail[0] != '/' && detail[0] != '.') || strstr(detail, "; "))
        return detail;
    const char *rest = detail;
    for (const char *slash; strlen(rest) > LONGEST_PATH_DETAIL && (slash = strchr(rest + 1, '/'));)
        rest = slash;
    return rest;
}

void miss_text_add(struct buffer *out, uint64_t count, const char *cause, const char *detail)
{
    buffer_printf(out, "%" PRIu64 " %s", count, words_for(cause));
    if (!detail)
        return;
    const char *shown = without_first_folders(detail);
    buffer_printf(out, ": %s%s", shown == detail ? "" : "...", shown);
}
