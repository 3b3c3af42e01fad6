/* `jitlens report`: its options, and the choice of formats. */
#include "common/base/array.h"
#include "tools/cli/command.h"
#include "tools/commands/report/fail_on.h"
#include "tools/commands/report/list_runs.h"
#include "tools/commands/report/print.h"

static struct allow_list allowed = {fail_on_names, .condition_count = FAIL_ON_COUNT};
static struct report_request request = {.allowed = &allowed};
static const char *html_path, *perfetto_path;
static bool wants_json, wants_findings, wants_all_runs, wants_run_list;

static const struct command_option options[] = {
    {"--json", NULL, "List every event, as JSON", .flag = &wants_json},
    {"--findings", NULL, "Explain every finding, with its evidence and remedy",
     .flag = &wants_findings},
    {"--html", "FILE", "Write one self-contained page", .text = &html_path},
    {"--trace", "FILE", "Write a timeline for Perfetto; - is standard output",
     .text = &perfetto_path},
    {"--force", NULL, "Let those two replace a file that is not such a page or timeline",
     .flag = &request.force},
    {"--fail-on", "LIST", "Exit with 1 on any of",
     .choices = {&request.fail_on, fail_on_names, FAIL_ON_COUNT}},
    ALLOW_LIST_OPTION(allowed),
    {"--runs", NULL, "List the runs, with their dates and names", .flag = &wants_run_list},
    {"--run", "ID", "Only the processes of this run", .text = &request.logs.run},
    {"--all", NULL, "Every run in the log folder", .flag = &wants_all_runs},
    OPTION_LOG_DIR,
    {.help = "Filters. A NAME is a part of a name, or a shell pattern for all of it."},
    {"--rank", "LIST", "Processes of these ranks, such as 0,4-7",
     .parse = {filter_parse_numbers, (void *)&request.filter.ranks}},
    {"--pid", "LIST", "Processes with these ids",
     .parse = {filter_parse_numbers, (void *)&request.filter.pids}},
    {"--host", "NAME", "Processes on this host",
     .parse = {filter_parse_name, (void *)&request.filter.host}},
    {"--library", "NAME", "Events of this library, package or framework",
     .parse = {filter_parse_name, (void *)&request.filter.library}},
    {"--kernel", "NAME", "Events of this kernel or program",
     .parse = {filter_parse_name, (void *)&request.filter.kernel}},
    {"--kind", "LIST", "Events of the kinds",
     .choices = {&request.filter.kinds, log_kind_names, LOG_EVENT_KIND_COUNT}},
    {"--verdict", "LIST", "Loads with the verdicts",
     .choices = {&request.filter.verdicts, verdict_names, VERDICT_COUNT}},
    {"--cache", "LIST", "Events whose use of the cache was",
     .choices = {&request.filter.cache_uses, cache_use_names, CACHE_USE_COUNT}},
    {"--min-time", "TIME", "Events that took at least this long, such as 50ms",
     .parse = {options_parse_duration, &request.filter.min_time_ns}},
    {0},
};

/* The text goes to standard output unless another format does. Gives an exit code. */
static int choose_outputs(void)
{
    struct report_output files[] = {{&html_renderer, .path = html_path},
                                    {&perfetto_renderer, .path = perfetto_path}};
    _Static_assert(ARRAY_COUNT(files) < REPORT_MAX_OUTPUTS, "one more goes to standard output");
    if (html_path && perfetto_path && strcmp(html_path, perfetto_path) == 0)
        return error_in_usage("two formats cannot both go to '%s'", html_path);

    const struct renderer *printed = wants_findings ? &findings_renderer : &text_renderer;
    if (wants_json)
        printed = &json_renderer;
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        if (!files[i].path)
            continue;
        if (strcmp(files[i].path, "-") != 0 && !output_file_is_stdout(files[i].path))
            request.outputs[request.output_count++] = files[i];
        else if (printed == &text_renderer)
            printed = files[i].renderer;
        else
            return error_in_usage("two formats cannot both go to '-'");
    }
    request.outputs[request.output_count++] = (struct report_output){printed, .stream = stdout};
    return EXIT_FINE;
}

static int run_report(char **paths)
{
    if (request.logs.run && wants_all_runs)
        return error_in_usage("--run and --all exclude each other");
    if (allowed.count && !request.fail_on)
        return error_in_usage("--allow needs --fail-on");
    if (wants_run_list && (wants_findings || html_path || perfetto_path || request.fail_on ||
                           filter_is_set(&request.filter)))
        return error_in_usage("--runs goes only with --json");
    if (choose_outputs() != EXIT_FINE)
        return EXIT_BAD_INPUT;
    static const char *default_paths[2];
    default_paths[0] = request.logs.log_dir = command_config()->log_dir;
    request.logs.paths = *paths ? (const char *const *)paths : default_paths;
    if (wants_run_list)
        return list_runs(request.logs, wants_json);
    request.logs.latest_run_only = !*paths && !wants_all_runs;
    return report_print(&request);
}

const struct command report_command = {
    .name = "report",
    .synopsis = "[OPTION...] [LOG_DIR | FILE]...",
    .summary = "Report on the latest run, or on the given logs",
    .examples = "report --findings\n"
                "report --html run.html\n"
                "report --json --rank 0 --library cufft /shared/logs\n",
    .options = options,
    .run = run_report,
    .max_operands = ANY_OPERANDS,
};
