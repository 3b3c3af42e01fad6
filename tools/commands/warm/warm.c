/* `jitlens warm`: its options, and the order of its steps. */
#include "common/base/clock.h"
#include "common/base/text.h"
#include "tools/cli/command.h"
#include "tools/commands/warm/limits.h"
#include "tools/commands/warm/results.h"
#include "tools/commands/warm/sources.h"
#include "tools/commands/warm/worker.h"
#include "tools/launch/preload.h"
#include "tools/scan/scan_command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    struct scan_command command;
    struct targets targets;
    struct pool_limits limits;
    const char *ptxas, *nvrtc;
    const char *run; /* A name or a path; NULL for the latest. */
    bool replays, is_from_run, is_dry_run, lists_all, wants_json, is_nvrtc_worker;

    struct task_list list;
    int interruption;
    bool met_nvrtc;
} warming;

static int parse_jobs(const char *name, const char *text, void *cores)
{
    uint64_t count;
    if (!text_parse_u64(text_trim(view_of_string(text)), &count) || count == 0 ||
        count > UINT16_MAX)
        return error_print("%s is '%s', expected a number of cores", name, text);
    *(unsigned *)cores = (unsigned)count;
    return EXIT_FINE;
}

/* Takes the RUN of "--from-run RUN" off the paths. Gives an exit code. */
static int check_arguments(char **paths)
{
    if (warming.is_from_run && !warming.run && paths[0] && !paths[1]) {
        warming.run = paths[0];
        paths[0] = NULL;
    }
    warming.replays |= warming.is_from_run;
    if (warming.replays == (*paths != NULL))
        return error_in_usage("name files or folders, or else give --replay or --from-run");
    if (targets_have_amd(&warming.targets))
        return error_in_usage("--arch names an AMD GPU, but warm compiles only for NVIDIA's");
    if (warming.nvrtc && !warming.replays)
        return error_in_usage("--nvrtc needs --replay or --from-run");
    if (warming.nvrtc && access(warming.nvrtc, R_OK) != 0)
        return error_print("cannot read %s: %s", warming.nvrtc, strerror(errno));
    return EXIT_FINE;
}

/* Without a GPU in sight, a replay keeps the targets that were recorded. */
static int find_targets(void)
{
    const char *problem = warming.targets.count ? NULL : targets_add_native(&warming.targets);
    return problem && !warming.replays
               ? error_print("name a GPU, such as --arch sm_90: %s", problem)
               : EXIT_FINE;
}

static void on_file(const struct scan_file *file)
{
    sources_add_file(&warming.list, file, &warming.targets);
}

static void on_visit(const char *path)
{
    warming.met_nvrtc |= strncmp(basename(path), "libnvrtc", strlen("libnvrtc")) == 0;
}

static void on_missing(const char *path, const char *needed_library)
{
    (void)path;
    on_visit(needed_library);
}

static int add_inputs(const struct config *config)
{
    struct used_keys used = {0};
    bool names_logs = warming.run && access(warming.run, F_OK) == 0;
    int exit_code = !warming.is_from_run ? EXIT_FINE
                    : names_logs         ? used_keys_read(&used, warming.run, NULL, false)
                                 : used_keys_read(&used, config->log_dir, warming.run, true);
    enum reason reason =
        exit_code ? REASON_NONE
                  : sources_add_inputs(&warming.list, warming.is_from_run ? &used.inputs : NULL,
                                       &warming.targets);
    used_keys_release(&used);
    if (reason)
        return error_cannot("read", config->store.folder, reason);
    if (exit_code)
        return exit_code;
    /* The workers that replay NVRTC programs inherit this. */
    config_export(config);
    setenv("JITLENS_NOTICES", "off", 1);
    setenv("JITLENS_MODE", "cache", 1);
    return preload_export() ? EXIT_FINE : EXIT_BAD_INPUT;
}

static int work(char **paths, const struct config *config, uint64_t start_ns)
{
    struct task_list *list = &warming.list;
    if (!task_list_open(list))
        return error_print("cannot make a temporary file: %s", strerror(errno));
    if (!warming.replays)
        scan_command_run(&warming.command, paths);
    else if (add_inputs(config) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (task_list_close(list) && !warming.is_dry_run) {
        limits_complete(&warming.limits);
        warming.interruption = pool_run(list, warming.limits, warming.command.progress_mode);
        task_list_check_results(list);
    }
    if (list->error)
        return error_print("cannot keep the inputs in a temporary file: %s", strerror(list->error));
    struct results results = {list,
                              clock_monotonic_ns() - start_ns,
                              warming.is_dry_run,
                              warming.replays,
                              .lacks_input = warming.command.problem_count > 0,
                              .lists_all = warming.lists_all};
    int exit_code = (warming.wants_json ? results_print_json : results_print_text)(&results);
    if (warming.met_nvrtc && !warming.wants_json)
        puts("This code uses NVRTC, whose sources exist only at run time. To cache those kernels,\n"
             "run the program once: jitlens run PROGRAM");
    return warming.command.problem_count ? EXIT_BAD_INPUT : exit_code;
}

static int work_on_store(char **paths, const struct config *config, struct store *store)
{
    uint64_t start_ns = clock_monotonic_ns();
    enum reason reason = warming.is_dry_run ? REASON_NONE : store_check_writable(store);
    if (reason)
        return error_cannot("write to", config->store.folder, reason);
    struct compilers compilers;
    char *nvrtc = warming.nvrtc ? realpath(warming.nvrtc, NULL) : NULL;
    warming.list = (struct task_list){
        .tiers = tiers_open(config, store), .compilers = &compilers, .nvrtc = nvrtc};
    int exit_code = compilers_find(&compilers, warming.ptxas, config->ptxas);
    if (!exit_code)
        exit_code = find_targets();
    if (!exit_code)
        exit_code = work(paths, config, start_ns);
    task_list_release(&warming.list);
    tiers_close(warming.list.tiers);
    compilers_release(&compilers);
    free(nvrtc);
    return exit_code;
}

static int run_warm(char **paths)
{
    if (warming.is_nvrtc_worker)
        return worker_run_nvrtc(paths);
    if (check_arguments(paths) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (warming.is_dry_run)
        command_config()->mode = MODE_READONLY;
    warming.command.file = on_file;
    warming.command.visit = on_visit;
    warming.command.missing = on_missing;
    int exit_code = work_on_store(paths, command_config(), command_store());
    if (warming.interruption) {
        command_close_store();
        fflush(stdout);
        raise(warming.interruption);
    }
    return exit_code;
}

static const struct command_option options[] = {
    {"--replay", NULL, "Compile all the inputs that the store has kept, again",
     .flag = &warming.replays},
    {"--from-run", "[RUN]", "Only those of the latest run, of a named one, or of a folder of logs",
     .flag = &warming.is_from_run, .text = &warming.run},
    {"--arch", "LIST", "GPUs, such as sm_90, 9.0 or 80,90; default: this machine's",
     .parse = {targets_parse_list, &warming.targets}},
    {"--jobs", "N", "Use at most this many cores", .letter = 'j',
     .parse = {parse_jobs, &warming.limits.cores}},
    {"--memory", "SIZE", "Start compiles while their estimates fit, such as in 8G",
     .parse = {options_parse_size, &warming.limits.memory_bytes}},
    {"--ptxas", "PATH", "Compile PTX with this, and not with the driver", .text = &warming.ptxas},
    {"--nvrtc", "PATH", "Replay NVRTC programs with this libnvrtc", .text = &warming.nvrtc},
    {"--dry-run", NULL, "Only list what would be compiled", .flag = &warming.is_dry_run},
    {"--all", NULL, "With --dry-run, list every compile, however many", .flag = &warming.lists_all},
    {"--json", NULL, "List every compile, as JSON", .flag = &warming.wants_json},
    SCAN_COMMAND_OPTIONS(warming.command),
    {REPLAY_OPTION, .flag = &warming.is_nvrtc_worker},
    OPTION_CACHE_DIR,
    OPTION_LOG_DIR,
    {0},
};

const struct command warm_command = {
    .name = "warm",
    .synopsis = "[OPTION...] PATH... | --replay | --from-run [RUN]",
    .summary = "Compile ahead of time, into the cache",
    .notes = "A PATH is a program, library, wheel, fatbin, PTX or folder.\n"
             "Exits with 1 if something could not be compiled.\n",
    .examples = "warm ./simulate\n"
                "warm --arch 80,90 .venv\n"
                "warm --replay\n",
    .options = options,
    .run = run_warm,
    .max_operands = ANY_OPERANDS,
};
