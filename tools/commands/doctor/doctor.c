/* `jitlens doctor`: runs the checks, and prints their results. */
#include "common/base/array.h"
#include "tools/cli/command.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/commands/doctor/checks.h"

#include <stdlib.h>

static bool wants_json, is_trial;

/* The trial comes last, since it changes the environment. */
static const struct {
    const char *name;
    void (*run)(const struct check_context *context, struct diagnosis *diagnosis);
} checks[] = {
    {"settings", check_settings},
    {"driver", check_driver},
    {"gpus", check_gpus},
    {"compiler", check_compiler},
    {"switches", check_switches},
    {"store", check_store},
    {"logs", check_logs},
    {"driver_cache", check_driver_cache},
    {"key_file", check_key_file},
    {"seeds", check_seeds},
    {"remote", check_remote},
    {"ptxas", check_ptxas},
    {"other_preloads", check_other_preloads},
    {"preload", check_preload},
};

static const struct {
    const char *name;
    enum colour colour;
} healths[] = {[HEALTH_OK] = {"ok", COLOUR_GOOD},
               [HEALTH_WARNING] = {"warning", COLOUR_WARNING},
               [HEALTH_FAILED] = {"failed", COLOUR_BAD}};

static void print_line(const char *name, const struct diagnosis *diagnosis)
{
    bool coloured = colour_is_wanted(stdout);
    printf("%s%-8s%s%-16s", colour_code(coloured, healths[diagnosis->health].colour),
           healths[diagnosis->health].name, colour_code(coloured, COLOUR_PLAIN), name);
    format_print_text(stdout, buffer_string(&diagnosis->seen));
    putchar('\n');
    if (diagnosis->remedy)
        printf("%24s%s\n", "", diagnosis->remedy);
    fflush(stdout);
}

static void add_to_json(struct record *record, const char *name, const struct diagnosis *diagnosis)
{
    record_begin_object(record, NULL);
    record_string(record, "name", name);
    record_string(record, "status", healths[diagnosis->health].name);
    record_text(record, "seen", buffer_view(&diagnosis->seen));
    record_string(record, "remedy", diagnosis->remedy);
    record_end_object(record);
}

static int examine(const struct check_context *context)
{
    struct record record = json_output_begin("doctor");
    record_begin_array(&record, "checks");
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < ARRAY_COUNT(checks); i++) {
        struct diagnosis diagnosis = {0};
        checks[i].run(context, &diagnosis);
        if (diagnosis.seen.size && wants_json)
            add_to_json(&record, checks[i].name, &diagnosis);
        else if (diagnosis.seen.size)
            print_line(checks[i].name, &diagnosis);
        if (diagnosis.health == HEALTH_FAILED)
            exit_code = EXIT_CHECK_FAILED;
        buffer_release(&diagnosis.seen);
    }
    record_end_array(&record);
    if (wants_json)
        json_output_end(&record);
    else
        record_release(&record);
    return exit_code;
}

static int run_doctor(char **operands)
{
    (void)operands;
    if (is_trial)
        return trial_run();
    struct config *config = command_config();
    struct gpus gpus;
    gpus_list(&gpus);
    int exit_code = examine(&(struct check_context){config, &gpus, getenv("LD_PRELOAD")});
    gpus_release(&gpus);
    return exit_code;
}

static const struct command_option options[] = {
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {TRIAL_OPTION, .flag = &is_trial},
    OPTION_CACHE_DIR,
    OPTION_LOG_DIR,
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .synopsis = "[OPTION...]",
    .summary = "Check this machine, and that the preload takes effect",
    .notes = "Exits with 1 if jitlens cannot do its job here.\n",
    .examples = "doctor\n",
    .options = options,
    .run = run_doctor,
};
