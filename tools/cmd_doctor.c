#include "common/base/array.h"
#include "common/log/record.h"
#include "tools/colour.h"
#include "tools/commands.h"
#include "tools/doctor/checks.h"
#include "tools/format.h"
#include "tools/options.h"

#include <stdlib.h>

/* The trial comes last, since it changes the environment. */
static const struct {
    const char *name;
    void (*run)(const struct patient *patient, struct diagnosis *diagnosis);
} checks[] = {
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

static int examine(const struct patient *patient, bool json)
{
    struct record record;
    record_init(&record, "doctor");
    record_number(&record, "schema", 1);
    record_begin_array(&record, "checks");
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < ARRAY_COUNT(checks); i++) {
        struct diagnosis diagnosis = {0};
        checks[i].run(patient, &diagnosis);
        if (diagnosis.seen.size && json)
            add_to_json(&record, checks[i].name, &diagnosis);
        else if (diagnosis.seen.size)
            print_line(checks[i].name, &diagnosis);
        if (diagnosis.health == HEALTH_FAILED)
            exit_code = EXIT_CHECK_FAILED;
        buffer_release(&diagnosis.seen);
    }
    record_end_array(&record);
    if (json && record_finish(&record).size)
        fputs(buffer_string(&record.text), stdout);
    record_release(&record);
    return exit_code;
}

int cmd_doctor(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], TRIAL_OPTION) == 0)
        return trial_run();
    bool json = false;
    for (char **next = argv + 1; *next;)
        if (!options_take_flag(&next, "--json", &json))
            return command_usage_error("doctor", "unexpected argument '%s'", *next);

    struct config config;
    if (!config_load(&config))
        return command_error("memory ran out");
    struct gpus gpus;
    gpus_list(&gpus);
    int exit_code = examine(&(struct patient){&config, &gpus, getenv("LD_PRELOAD")}, json);
    gpus_release(&gpus);
    config_release(&config);
    return exit_code;
}
