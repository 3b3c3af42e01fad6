#include "common/base/clock.h"
#include "common/base/text.h"
#include "tools/cache/output.h"
#include "tools/commands.h"
#include "tools/options.h"
#include "tools/run/preload.h"
#include "tools/scan_command.h"
#include "tools/warm/limits.h"
#include "tools/warm/outcome.h"
#include "tools/warm/sources.h"
#include "tools/warm/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct warming {
    struct scan_command command;
    struct targets targets;
    struct pool_limits limits;
    const char *ptxas, *nvrtc;
    const char *run; /* A name or a path; NULL for the latest. */
    bool replays, is_from_run, is_dry_run, wants_json;

    struct agenda agenda;
    int interruption;
};

static int parse_jobs(const char *text, unsigned *cores)
{
    uint64_t count;
    if (!text_parse_u64(text_trim(view_of_string(text)), &count) || count == 0 ||
        count > UINT16_MAX)
        return command_error("--jobs is '%s', expected a number of cores", text);
    *cores = (unsigned)count;
    return EXIT_FINE;
}

static int take_option(void *context, char ***next)
{
    struct warming *warming = context;
    const char *value;
    if (options_take_flag(next, "--replay", &warming->replays) ||
        options_take_flag(next, "--from-run", &warming->is_from_run) ||
        options_take_flag(next, "--dry-run", &warming->is_dry_run) ||
        options_take_flag(next, "--json", &warming->wants_json) ||
        options_take_value(next, "--from-run", &warming->run) ||
        options_take_value(next, "--ptxas", &warming->ptxas) ||
        options_take_value(next, "--nvrtc", &warming->nvrtc))
        return EXIT_FINE;
    if (options_take_value(next, "--arch", &value))
        return targets_add_list(&warming->targets, value);
    if (options_take_value(next, "--jobs", &value) || options_take_value(next, "-j", &value))
        return parse_jobs(value, &warming->limits.cores);
    if (options_take_value(next, "--memory", &value))
        return options_parse_size("--memory", value, &warming->limits.memory_bytes);
    return command_usage_error("warm", "unknown option '%s'", **next);
}

static int parse(struct warming *warming, char **argv)
{
    struct scan_command *command = &warming->command;
    if (scan_command_parse(command, argv, take_option) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (warming->is_from_run && !warming->run && command->path_count == 1)
        warming->run = command->paths[--command->path_count];
    warming->is_from_run |= warming->run != NULL;
    warming->replays |= warming->is_from_run;
    if (warming->replays == (command->path_count > 0))
        return command_usage_error("warm",
                                   "name files or folders, or else give --replay or --from-run");
    if (warming->nvrtc && !warming->replays)
        return command_usage_error("warm", "--nvrtc needs --replay or --from-run");
    if (warming->nvrtc && access(warming->nvrtc, R_OK) != 0)
        return command_error("cannot read %s: %s", warming->nvrtc, strerror(errno));
    return EXIT_FINE;
}

/* A replay with no GPU in sight keeps the recorded targets. */
static int find_targets(struct warming *warming)
{
    struct buffer problem = {0};
    bool ok = warming->targets.count || targets_add_native(&warming->targets, &problem) ||
              warming->replays;
    int exit_code =
        ok ? EXIT_FINE
           : command_error("name a GPU, such as --arch sm_90: %s", buffer_string(&problem));
    buffer_release(&problem);
    return exit_code;
}

static void on_file(void *context, const struct scan_file *file)
{
    struct warming *warming = context;
    sources_add_file(&warming->agenda, file, &warming->targets);
}

static int add_inputs(struct warming *warming, const struct config *config)
{
    struct used_keys used = {0};
    bool names_logs = warming->run && access(warming->run, F_OK) == 0;
    int exit_code = !warming->is_from_run ? EXIT_FINE
                    : names_logs          ? used_keys_read(&used, warming->run, NULL, false)
                                 : used_keys_read(&used, config->log_dir, warming->run, true);
    enum reason reason =
        exit_code ? REASON_NONE
                  : sources_add_inputs(&warming->agenda, warming->is_from_run ? &used.inputs : NULL,
                                       &warming->targets);
    used_keys_release(&used);
    if (reason)
        return output_store_error("read", config->store.folder, reason);
    /* The workers that replay NVRTC programs inherit this. */
    if (!exit_code && !(config_export(config) && setenv("JITLENS_NOTICES", "off", 1) == 0 &&
                        setenv("JITLENS_MODE", "cache", 1) == 0 && preload_export()))
        return EXIT_BAD_INPUT;
    return exit_code;
}

static int work(struct warming *warming, const struct config *config, uint64_t start_ns)
{
    struct agenda *agenda = &warming->agenda;
    if (!agenda_open(agenda))
        return command_error("cannot make a temporary file: %s", strerror(errno));
    if (!warming->replays)
        scan_command_run(&warming->command);
    else if (add_inputs(warming, config) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (agenda_close(agenda) && !warming->is_dry_run) {
        limits_complete(&warming->limits);
        warming->interruption = pool_run(agenda, warming->limits, warming->command.progress_mode);
        agenda_check_results(agenda);
    }
    if (agenda->error)
        return command_error("cannot keep the inputs in a temporary file: %s",
                             strerror(agenda->error));
    struct outcome outcome = {agenda, clock_monotonic_ns() - start_ns, warming->is_dry_run,
                              warming->replays, .lacks_input = warming->command.problem_count > 0};
    int exit_code = (warming->wants_json ? outcome_print_json : outcome_print_text)(&outcome);
    return warming->command.problem_count ? EXIT_BAD_INPUT : exit_code;
}

static int work_on_store(struct warming *warming, const struct config *config, struct store *store)
{
    uint64_t start_ns = clock_monotonic_ns();
    enum reason reason = warming->is_dry_run ? REASON_NONE : store_check_writable(store);
    if (reason)
        return output_store_error("write to", config->store.folder, reason);
    struct compilers compilers;
    char *nvrtc = warming->nvrtc ? realpath(warming->nvrtc, NULL) : NULL;
    warming->agenda = (struct agenda){
        .tiers = tiers_open(config, store), .compilers = &compilers, .nvrtc = nvrtc};
    int exit_code = compilers_find(&compilers, warming->ptxas, config->ptxas);
    if (!exit_code)
        exit_code = warming->agenda.tiers ? find_targets(warming) : command_error("out of memory");
    if (!exit_code)
        exit_code = work(warming, config, start_ns);
    agenda_release(&warming->agenda);
    tiers_close(warming->agenda.tiers);
    compilers_release(&compilers);
    free(nvrtc);
    return exit_code;
}

int cmd_warm(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], REPLAY_OPTION) == 0)
        return worker_run_nvrtc(argv + 2);
    struct warming warming = {
        .command = {.context = &warming, .file = on_file, .paths_are_optional = true}};
    struct config config;
    if (parse(&warming, argv) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (!config_load(&config))
        return command_error("out of memory");
    if (warming.is_dry_run)
        config.mode = MODE_READONLY;
    struct store *store = store_open(&config);
    int exit_code =
        store ? work_on_store(&warming, &config, store) : command_error("out of memory");
    store_close(store);
    config_release(&config);
    if (warming.interruption) {
        fflush(stdout);
        raise(warming.interruption);
    }
    return exit_code;
}
