#include "tools/report/report.h"

#include "tools/commands.h"
#include "tools/findings/findings.h"
#include "tools/report/check.h"
#include "tools/report/log_set.h"
#include "tools/report/output_file.h"
#include "tools/symbols/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct output {
    const struct renderer *renderer;
    struct rendering rendering;
    struct output_file file;
    const char *path;
};

struct report {
    const struct report_request *request;
    struct reading *reading;
    struct summary *summary;
    struct output outputs[REPORT_MAX_OUTPUTS];
    size_t output_count; /* Of those that are open. */
};

static bool is_unused_log_dir(const struct report_request *request, const char *path)
{
    return request->log_dir && strcmp(path, request->log_dir) == 0 && access(path, F_OK) != 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

static void find_logs(const struct report_request *request, struct log_set *set,
                      struct reading *reading)
{
    for (size_t i = 0; i < request->path_count; i++)
        if (!is_unused_log_dir(request, request->paths[i]))
            log_set_add(set, request->paths[i], reading);
    log_set_sort(set);
    if (request->run)
        log_set_keep_run(set, reading_name(reading, request->run));
    else if (request->latest_run_only)
        log_set_keep_latest_run(set);
}

static bool has_known_format(const struct log_file *file, struct reading *reading)
{
    if (file->heading.format <= PROCESS_LOG_FORMAT)
        return true;
    char message[96];
    snprintf(message, sizeof(message), "log format %" PRIu64 " needs a newer jitlens; skipped",
             file->heading.format);
    reading_reject(reading, file->path, message);
    return false;
}

static void render_log(const struct output *output, struct process_log *log)
{
    const struct renderer *renderer = output->renderer;
    if (renderer->process)
        renderer->process(&output->rendering, log);
    for (size_t i = 0; renderer->event && i < log->event_count && !ferror(output->rendering.out);
         i++)
        renderer->event(&output->rendering, log, &log->events[i]);
}

static void add_log(struct report *report, struct process_log *log)
{
    filter_events(&report->request->filter, log, report->reading);
    report->summary->filtered_out += log->filtered_count;
    summary_add(report->summary, log, report->reading);
    if (report->reading->findings)
        findings_add_log(report->reading->findings, log, report->reading);
    for (size_t i = 0; i < report->output_count; i++)
        render_log(&report->outputs[i], log);
}

static void read_logs(struct report *report, const struct log_set *set)
{
    const struct filter *filter = &report->request->filter;
    for (size_t i = 0; i < set->count; i++) {
        const struct log_file *file = &set->files[i];
        bool is_kept = filter_keeps_process(filter, &file->heading, report->reading);
        report->summary->filtered_processes += !is_kept;
        if (!is_kept || !has_known_format(file, report->reading))
            continue;
        symbols_set_log_time(report->reading->symbols, file->written_at);
        struct process_log log;
        if (process_log_read(&log, file->path, report->reading))
            add_log(report, &log);
        process_log_release(&log);
    }
    report->summary->filtered = filter->is_set;
    summary_rank(report->summary);
}

/* As when the file's name was forgotten, and a log's took its place. */
static bool is_log(const char *path, struct reading *reading)
{
    struct stat status;
    struct log_heading heading;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           process_log_peek(path, reading, &heading) && heading.format;
}

static int open_output(struct report *report, const struct report_output *wanted)
{
    struct output_file file = {0};
    if (wanted->path && is_log(wanted->path, report->reading))
        return command_error("%s is an event log, and will not be overwritten", wanted->path);
    if (wanted->path && !output_file_open(&file, wanted->path))
        return command_error("cannot write %s: %s", wanted->path, strerror(errno));
    struct output *output = &report->outputs[report->output_count++];
    *output = (struct output){.renderer = wanted->renderer, .path = wanted->path, .file = file};
    output->rendering = (struct rendering){
        .out = wanted->path ? output->file.stream : wanted->stream,
        .request = report->request,
        .reading = report->reading,
        .state = calloc(1, wanted->renderer->state_size + 1),
    };
    return output->rendering.state ? EXIT_FINE : command_error("memory ran out");
}

static int close_outputs(struct report *report, bool keep)
{
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < report->output_count; i++) {
        struct output *output = &report->outputs[i];
        if (output->path && !output_file_close(&output->file, keep))
            exit_code = command_error("cannot write %s: %s", output->path, strerror(errno));
        free(output->rendering.state);
    }
    return exit_code;
}

static void render(struct report *report, const struct log_set *set)
{
    const struct output *end = report->outputs + report->output_count;
    for (const struct output *output = report->outputs; output < end; output++)
        if (output->renderer->begin)
            output->renderer->begin(&output->rendering);
    read_logs(report, set);
    findings_finish(report->reading->findings, report->reading);
    summary_find_static_nvrtc(report->summary, report->reading);
    for (const struct output *output = report->outputs; output < end; output++) {
        output->renderer->end(&output->rendering, report->summary, report->reading->findings);
        fflush(output->rendering.out);
    }
}

static int print_logs(struct report *report, const struct log_set *set)
{
    const struct report_request *request = report->request;
    const struct reading *reading = report->reading;
    for (size_t i = 0; i < request->output_count; i++) {
        if (open_output(report, &request->outputs[i]) != EXIT_FINE) {
            close_outputs(report, false);
            return EXIT_BAD_INPUT;
        }
    }
    render(report, set);
    bool complete = !reading_ran_out_of_memory(reading);
    bool has_input = report->summary->processes || !reading->input_unreadable;
    int exit_code = close_outputs(report, complete && has_input);
    if (!complete)
        return command_error("memory ran out; the report is incomplete");
    if (exit_code != EXIT_FINE || reading->input_unreadable)
        return EXIT_BAD_INPUT;
    if (request->fail_on && !report->summary->processes)
        return command_error("--fail-on has no log to check");
    return check_summary(request->fail_on, report->summary, reading);
}

/* An empty report must not be taken for a run without faults. Gives an exit code. */
static int require_logs(const struct report_request *request, const struct log_set *set,
                        const struct reading *reading)
{
    if (request->may_lack_logs)
        return EXIT_FINE;
    if (!set->count && request->run)
        return command_error("no log belongs to the run '%s'", request->run);
    if (!set->count)
        return EXIT_FINE;
    for (size_t i = 0; i < set->count; i++)
        if (filter_keeps_process(&request->filter, &set->files[i].heading, reading))
            return EXIT_FINE;
    return command_error("no process has that rank, pid or host");
}

int report_print(const struct report_request *request)
{
    struct findings findings = {0};
    struct reading reading = {.findings = &findings, .symbols = symbols_open()};
    struct summary summary = {0};
    struct log_set set = {0};
    struct report report = {.request = request, .reading = &reading, .summary = &summary};
    find_logs(request, &set, &reading);
    int exit_code = require_logs(request, &set, &reading);
    if (exit_code == EXIT_FINE)
        exit_code = print_logs(&report, &set);
    symbols_close(reading.symbols);
    findings_release(&findings);
    summary_release(&summary);
    log_set_release(&set);
    reading_release(&reading);
    return exit_code;
}

void report_summarize(const struct report_request *request, struct summary *summary,
                      struct reading *reading)
{
    struct log_set set = {0};
    struct report report = {.request = request, .reading = reading, .summary = summary};
    find_logs(request, &set, reading);
    read_logs(&report, &set);
    log_set_release(&set);
}
