#include "tools/commands/report/more_command.h"

#include <ctype.h>
#include <stdlib.h>

const char *more_command_name(const struct report_request *request)
{
    bool is_bare =
        request->logs.latest_run_only && !request->logs.run && !filter_is_set(&request->filter);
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

/* JITLENS_LOG_DIR may have been set only for this `jitlens run`. A later `jitlens report` would
 * then look in another folder. */
void more_command_add_command(struct buffer *out, const struct report_request *request)
{
    if (!request->may_lack_logs || !getenv("JITLENS_LOG_DIR"))
        return;
    buffer_add_string(out, "jitlens report --run ");
    add_shell_word(out, request->logs.run);
    buffer_add_string(out, " ");
    add_shell_word(out, request->logs.log_dir);
}
