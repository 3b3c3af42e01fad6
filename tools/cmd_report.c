#include "common/base/array.h"
#include "common/base/config.h"
#include "tools/commands.h"
#include "tools/html/html.h"
#include "tools/options.h"
#include "tools/report/check.h"
#include "tools/report/render_findings.h"
#include "tools/report/render_json.h"
#include "tools/report/render_text.h"
#include "tools/report/render_trace.h"
#include "tools/report/report.h"

#include <string.h>

/* The formats that go to a file, or to standard output for "-". */
static const struct {
    const char *option;
    const struct renderer *renderer;
} file_formats[] = {
    {"--html", &html_renderer},
    {"--trace", &trace_renderer},
};
_Static_assert(ARRAY_COUNT(file_formats) < REPORT_MAX_OUTPUTS, "one more goes to standard output");

struct report_options {
    struct report_request request;
    const char *files[ARRAY_COUNT(file_formats)];
    bool json, findings, all;
};

/* Steps over the option at *next. Gives an exit code. */
static int take_option(char ***next, struct report_options *options)
{
    struct report_request *request = &options->request;
    const char *value;
    int exit_code;
    if (options_take_flag(next, "--json", &options->json) ||
        options_take_flag(next, "--findings", &options->findings) ||
        options_take_flag(next, "--all", &options->all))
        return EXIT_FINE;
    if (filter_take_option(&request->filter, next, &exit_code))
        return exit_code;
    if (options_take_value(next, "--fail-on", &value))
        return check_parse(value, &request->fail_on);
    if (options_take_value(next, "--run", &request->run))
        return *request->run ? EXIT_FINE
                             : command_usage_error("report", "--run needs the name of a run");
    for (size_t i = 0; i < ARRAY_COUNT(file_formats); i++) {
        const char *option = file_formats[i].option;
        if (options_take_value(next, option, &options->files[i]))
            return *options->files[i]
                       ? EXIT_FINE
                       : command_usage_error("report", "%s needs the name of a file", option);
    }
    return command_usage_error("report", "unknown option '%s'", **next);
}

/* Moves the paths to the front of argv. Gives an exit code. */
static int parse_arguments(char **argv, struct report_options *options)
{
    bool options_ended = false;
    for (char **next = argv + 1; *next;) {
        if (options_ended || **next != '-')
            argv[options->request.path_count++] = *next++;
        else if (!options_take_flag(&next, "--", &options_ended) &&
                 take_option(&next, options) != EXIT_FINE)
            return EXIT_BAD_INPUT;
    }
    if (options->request.run && options->all)
        return command_usage_error("report", "--run and --all exclude each other");
    return EXIT_FINE;
}

/* The text goes to standard output unless another format does. Gives an exit code. */
static int choose_outputs(struct report_options *options)
{
    struct report_request *request = &options->request;
    const struct renderer *printed = options->findings ? &findings_renderer : &text_renderer;
    if (options->json)
        printed = &json_renderer;
    for (size_t i = 0; i < ARRAY_COUNT(file_formats); i++) {
        const char *path = options->files[i];
        if (!path)
            continue;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (options->files[earlier] && strcmp(options->files[earlier], path) == 0)
                return command_usage_error("report", "two formats cannot both go to '%s'", path);
        if (strcmp(path, "-") != 0)
            request->outputs[request->output_count++] =
                (struct report_output){.renderer = file_formats[i].renderer, .path = path};
        else if (options->json || options->findings)
            return command_usage_error("report", "two formats cannot both go to '%s'", path);
        else
            printed = file_formats[i].renderer;
    }
    request->outputs[request->output_count++] =
        (struct report_output){.renderer = printed, .stream = stdout};
    return EXIT_FINE;
}

int cmd_report(int argc, char **argv)
{
    (void)argc;
    struct report_options options = {.request.paths = (const char *const *)argv};
    if (parse_arguments(argv, &options) != EXIT_FINE || choose_outputs(&options) != EXIT_FINE)
        return EXIT_BAD_INPUT;

    struct config config;
    if (!config_load(&config))
        return command_error("memory ran out");
    struct report_request *request = &options.request;
    request->log_dir = config.log_dir;
    if (!request->path_count) {
        request->paths = &request->log_dir;
        request->path_count = 1;
        request->latest_run_only = !options.all;
    }
    int exit_code = report_print(request);
    config_release(&config);
    return exit_code;
}
