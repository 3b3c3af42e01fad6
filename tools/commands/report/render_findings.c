#include "tools/commands/report/render_findings.h"

#include "tools/cli/terminal.h"

enum {
    MAX_LINES = 12 /* Of one paragraph. */
};

void findings_print_title(struct screen *screen, const struct finding *finding, size_t max_lines)
{
    static const struct {
        const char *label;
        enum colour colour;
    } looks[] = {[SEVERITY_FAILURE] = {"Cause", COLOUR_BAD},
                 [SEVERITY_SLOW] = {"Slow", COLOUR_WARNING},
                 [SEVERITY_RISK] = {"Risk", COLOUR_HEADING}};
    buffer_add_string(&screen->draft, finding->title);
    if (finding->cost_ns)
        buffer_printf(&screen->draft, " (%s)", format_duration(finding->cost_ns).text);
    screen_coloured_paragraph(screen, looks[finding->severity].colour,
                              looks[finding->severity].label, max_lines);
}

static void print_finding(struct screen *screen, const struct finding *finding)
{
    findings_print_title(screen, finding, MAX_LINES);
    for (size_t i = 0; i < finding->evidence.count; i++) {
        buffer_add_string(&screen->draft, finding->evidence.lines[i]);
        screen_paragraph(screen, i ? "" : "Evidence", MAX_LINES);
    }
    for (size_t i = 0; i < finding->remedy.count; i++) {
        buffer_add_string(&screen->draft, finding->remedy.lines[i]);
        if (i)
            screen_verbatim(screen, "");
        else
            screen_coloured_paragraph(screen, COLOUR_GOOD, "Fix", MAX_LINES);
    }
}

static void print_findings(const struct rendering *rendering, const struct summary *summary,
                           const struct findings *findings)
{
    struct screen screen = {.coloured = colour_is_wanted(rendering->out)};
    /* Only `jitlens run` marks a run that loads nothing, so the latest log may be an old one. */
    if (findings->count && summary->command.name) {
        buffer_printf(&screen.draft, "%s%s", summary->command.name,
                      summary->command.varies ? ", and others" : "");
        screen_paragraph(&screen, "Program", 1);
        buffer_add_string(&screen.draft, format_date(summary->time.start_us).text);
        screen_paragraph(&screen, "Started", 1);
    }
    for (size_t i = 0; i < findings->count; i++) {
        if (screen.line_count)
            screen_line(&screen);
        print_finding(&screen, &findings->items[i]);
    }
    screen_print(&screen, rendering->out);
    if (findings->count || summary->problems.has_unreadable)
        return;
    if (summary->processes)
        fputs("No findings.\n", rendering->out);
    else if (summary->tool_command)
        fprintf(rendering->out, "No findings: the run of %s logged nothing.\n",
                format_date(summary->time.start_us).text);
    else
        fputs("No findings: there is no log.\n", rendering->out);
}

const struct renderer findings_renderer = {.end = print_findings};
