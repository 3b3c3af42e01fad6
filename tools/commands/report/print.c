#include "tools/commands/report/print.h"

#include "tools/cli/errors.h"
#include "tools/commands/report/fail_on.h"
#include "tools/symbols/symbols.h"

#include <stdlib.h>

struct output {
    const struct renderer *renderer;
    struct rendering rendering;
    struct output_file file;
    const char *path;
};

struct report {
    const struct report_request *request;
    struct log_set logs;
    struct summary summary;
    struct findings findings;
    struct output outputs[REPORT_MAX_OUTPUTS];
    size_t output_count; /* Of those that are open. */
};

static void add_event(struct report *report, const struct process_log *log,
                      const struct event *event)
{
    bool is_kept = filter_keeps_event(&report->request->filter, event);
    findings_add_event(&report->findings, log, event, is_kept);
    if (!is_kept) {
        report->summary.filtered_out++;
        return;
    }
    summary_add_event(&report->summary, event);
    for (size_t i = 0; i < report->output_count; i++) {
        const struct output *output = &report->outputs[i];
        if (output->renderer->event && !ferror(output->rendering.out))
            output->renderer->event(&output->rendering, log, event);
    }
}

static void add_log(struct report *report, const struct log_file *file)
{
    if (!filter_keeps_process(&report->request->filter, &file->heading)) {
        report->summary.filtered_processes += !file->heading.is_tool;
        return;
    }
    symbols_set_log_time(file->written_at);
    struct process_log log;
    if (process_log_open(&log, file, &report->summary.problems)) {
        summary_add_log(&report->summary, &log);
        findings_add_log(&report->findings, &log);
        for (size_t i = 0; i < report->output_count; i++)
            if (report->outputs[i].renderer->process && !log.heading.is_tool)
                report->outputs[i].renderer->process(&report->outputs[i].rendering, &log);
        for (struct event event; process_log_next(&log, &event);)
            add_event(report, &log, &event);
    }
    process_log_close(&log);
}

static void render(struct report *report)
{
    const struct output *end = report->outputs + report->output_count;
    for (struct output *output = report->outputs; output < end; output++) {
        output->rendering.state = calloc(1, output->renderer->state_size);
        if (output->renderer->begin)
            output->renderer->begin(&output->rendering);
    }
    findings_init(&report->findings);
    for (size_t i = 0; i < report->logs.count; i++)
        add_log(report, &report->logs.files[i]);
    report->summary.filtered = filter_is_set(&report->request->filter);
    summary_rank(&report->summary);
    summary_find_static_nvrtc(&report->summary);
    findings_finish(&report->findings, &report->summary);
    for (const struct output *output = report->outputs; output < end; output++) {
        output->renderer->end(&output->rendering, &report->summary, &report->findings);
        fflush(output->rendering.out);
        free(output->rendering.state);
    }
    findings_release(&report->findings);
}

static int open_output(struct report *report, const struct report_output *wanted)
{
    struct output_file file = {.stream = wanted->stream};
    const struct output_kind *kind = &wanted->renderer->kind;
    if (wanted->path && !output_file_open(&file, wanted->path, kind, report->request->force))
        return output_file_error(wanted->path, kind);
    struct rendering rendering = {.out = file.stream, .request = report->request};
    report->outputs[report->output_count++] =
        (struct output){wanted->renderer, rendering, file, wanted->path};
    return EXIT_FINE;
}

static int close_outputs(struct report *report, bool keep)
{
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < report->output_count; i++) {
        struct output *output = &report->outputs[i];
        if (output->path && !output_file_close(&output->file, keep))
            exit_code = output_file_error(output->path, &output->renderer->kind);
    }
    return exit_code;
}

/* A condition on verdicts is about loads, which a log of compiler programs never holds. */
static bool has_log_to_check(const struct report *report)
{
    const unsigned on_compiles = 1U << ON_MISS | 1U << ON_BYPASS | 1U << ON_ERROR;
    bool can_show_loads = false;
    for (const struct log_file *file = report->logs.files;
         file < report->logs.files + report->logs.count; file++)
        can_show_loads |= !file->heading.is_tool && !file->heading.is_for_programs;
    return report->summary.processes &&
           (can_show_loads || !(report->request->fail_on & ~on_compiles));
}

static int print_logs(struct report *report)
{
    const struct report_request *request = report->request;
    const struct summary *summary = &report->summary;
    for (size_t i = 0; i < request->output_count; i++) {
        if (open_output(report, &request->outputs[i]) != EXIT_FINE) {
            close_outputs(report, false);
            return EXIT_BAD_INPUT;
        }
    }
    render(report);
    bool has_input = summary->processes || !summary->problems.has_unreadable;
    if (close_outputs(report, has_input) != EXIT_FINE || summary->problems.has_unreadable)
        return EXIT_BAD_INPUT;
    if (request->fail_on && !has_log_to_check(report))
        return error_print("--fail-on has no log to check");
    return fail_on_check(request->fail_on, request->allowed, summary);
}

/* Refuses a run or a filter that matches no log: its empty report would look like a run without
 * faults. Gives an exit code. */
static int require_logs(const struct report_request *request, const struct log_set *set)
{
    if (request->may_lack_logs || (!set->count && !request->logs.run))
        return EXIT_FINE;
    if (!set->count)
        return error_print("no log belongs to the run '%s'", request->logs.run);
    for (size_t i = 0; i < set->count; i++)
        if (filter_keeps_process(&request->filter, &set->files[i].heading))
            return EXIT_FINE;
    return error_print("no process has that rank, pid or host");
}

int report_print(const struct report_request *request)
{
    struct report report = {.request = request};
    report.logs = log_set_find(request->logs, &report.summary.problems);
    int exit_code = require_logs(request, &report.logs);
    if (exit_code == EXIT_FINE)
        exit_code = print_logs(&report);
    summary_release(&report.summary);
    free(report.logs.files);
    return exit_code;
}
