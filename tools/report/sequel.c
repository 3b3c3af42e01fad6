#include "tools/report/sequel.h"

#include <ctype.h>
#include <stdlib.h>

const char *sequel_name(const struct report_request *request)
{
    bool is_bare = request->latest_run_only && !request->run && !request->filter.is_set;
    return is_bare || request->may_lack_logs ? "jitlens report" : "this command with";
}

static void add_shell_word(struct buffer *out, const char *word)
{
    bool is_plain = true;
    for (const char *at = word; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("/._-+", *at);
    buffer_add_string(out, is_plain ? "" : "'");
    for (const char *at = word; *at; at++)
        buffer_add(out, *at == '\'' ? view_of_string("'\\''") : view_of(at, 1));
    buffer_add_string(out, is_plain ? "" : "'");
}

/* The variable may have been set for `jitlens run` alone, or by its --log-dir. */
void sequel_add_command(struct buffer *out, const struct report_request *request)
{
    if (!request->may_lack_logs || !getenv("JITLENS_LOG_DIR"))
        return;
    buffer_add_string(out, "jitlens report --run ");
    add_shell_word(out, request->run);
    buffer_add_string(out, " ");
    add_shell_word(out, request->log_dir);
}
