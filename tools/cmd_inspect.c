#include "common/base/array.h"
#include "tools/commands.h"
#include "tools/inspect/inspect_json.h"
#include "tools/inspect/inspect_text.h"
#include "tools/inspect/kernel_list.h"
#include "tools/options.h"
#include "tools/report/choices.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const enum verdict conditions[] = {VERDICT_PTX_JIT, VERDICT_NO_BINARY, VERDICT_JIT_FAILED,
                                          VERDICT_UNKNOWN};

/* What else --fail-on takes. Their bits follow those of `conditions`. */
enum {
    CONDITION_NO_CODE = ARRAY_COUNT(conditions),
    CONDITION_MISSING,
    CONDITION_COUNT
};

struct inspection {
    struct scan_command command;
    struct inventory inventory;
    struct inspect_json writer;
    bool json, kernels, sizes;
    unsigned fail_on; /* A bit for each condition. */
};

static int parse_conditions(const char *list, unsigned *chosen)
{
    const char *names[CONDITION_COUNT] = {
        [CONDITION_NO_CODE] = "no_code", [CONDITION_MISSING] = "missing"};
    for (size_t i = 0; i < ARRAY_COUNT(conditions); i++)
        names[i] = verdict_name(conditions[i]);
    return choices_parse("--fail-on", list, names, ARRAY_COUNT(names), chosen);
}

static int take_option(void *context, char ***next)
{
    struct inspection *inspection = context;
    const char *value;
    if (options_take_flag(next, "--json", &inspection->json) ||
        options_take_flag(next, "--kernels", &inspection->kernels) ||
        options_take_flag(next, "--sizes", &inspection->sizes))
        return EXIT_FINE;
    if (options_take_value(next, "--arch", &value))
        return targets_add_list(&inspection->inventory.targets, value);
    if (options_take_value(next, "--driver", &value))
        return targets_set_driver(&inspection->inventory.targets, value);
    if (options_take_value(next, "--fail-on", &value))
        return parse_conditions(value, &inspection->fail_on);
    return command_usage_error("inspect", "unknown option '%s'", **next);
}

/* With no target at all, the contents can still be listed. Gives an exit code. */
static int default_to_this_machine(struct inspection *inspection)
{
    struct targets *targets = &inspection->inventory.targets;
    struct buffer problem = {0};
    int exit_code = EXIT_FINE;
    if (!targets->count && !targets_add_native(targets, &problem)) {
        command_error("verdicts need --arch, such as --arch sm_90 (%s)", buffer_string(&problem));
        exit_code = inspection->fail_on ? EXIT_BAD_INPUT : EXIT_FINE;
    }
    buffer_release(&problem);
    return exit_code;
}

static void on_file(void *context, const struct scan_file *file)
{
    struct inspection *inspection = context;
    const struct inventory_file *summary = inventory_add(&inspection->inventory, file);
    if (!summary)
        scan_command_problem(&inspection->command, file->path, SCAN_NOWHERE, "memory ran out");
    else if (inspection->json)
        inspect_json_file(&inspection->writer, file, summary);
    else if (inspection->kernels)
        kernel_list_print(&inspection->command, file, &summary->holdings);
}

static void on_problem(void *context, const char *path, uint64_t offset, const char *cause)
{
    inspect_json_problem(&((struct inspection *)context)->writer, path, offset, cause);
}

static void on_missing(void *context, const char *path, const char *library)
{
    inspect_json_missing(&((struct inspection *)context)->writer, path, library);
}

static void print_json(struct inspection *inspection)
{
    struct scan_command *command = &inspection->command;
    command->problem = on_problem;
    command->missing = on_missing;
    if (isatty(STDOUT_FILENO)) /* Progress would wipe the unfinished line. */
        command->progress_mode = PROGRESS_NEVER;
    inspection->writer = (struct inspect_json){.command = command,
                                               .targets = &inspection->inventory.targets,
                                               .with_kernels = inspection->kernels};
    inspect_json_begin(&inspection->writer);
    scan_command_run(command);
    if (!inspect_json_end(&inspection->writer)) {
        command->problem_count++;
        command_error("memory ran out");
    }
}

static void print_text(struct inspection *inspection)
{
    scan_command_run(&inspection->command);
    if (inspection->inventory.total.count || !inspection->command.problem_count)
        inspect_text_print(&inspection->inventory, inspection->sizes);
}

/* Says so on stderr if any image has this verdict on this target. */
static bool meets(const struct inventory *inventory, size_t target, enum verdict verdict)
{
    uint64_t count = 0;
    const char *example = NULL;
    for (size_t i = 0; i < inventory->file_count; i++) {
        count += inventory->files[i].outcomes[target].images[verdict];
        if (count && !example)
            example = inventory->files[i].path;
    }
    if (count)
        command_error("--fail-on %s: %" PRIu64 " %s on %s, as in %s", verdict_name(verdict), count,
                      count == 1 ? "image" : "images",
                      targets_name(&inventory->targets, target).text, example);
    return count > 0;
}

static bool has_code(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->total.count; i++)
        if (inventory->total.items[i].has_code)
            return true;
    return false;
}

static int conclude(const struct inspection *inspection)
{
    bool failed = false;
    for (size_t i = 0; i < ARRAY_COUNT(conditions); i++)
        for (size_t target = 0; target < inspection->inventory.targets.count; target++)
            if (inspection->fail_on >> i & 1)
                failed |= meets(&inspection->inventory, target, conditions[i]);
    if ((inspection->fail_on >> CONDITION_NO_CODE & 1) && !has_code(&inspection->inventory)) {
        command_error("--fail-on no_code: no GPU code was found");
        failed = true;
    }
    if ((inspection->fail_on >> CONDITION_MISSING & 1) && inspection->command.missing_count) {
        command_error("--fail-on missing: a needed library was not found");
        failed = true;
    }
    if (failed)
        return EXIT_CHECK_FAILED;
    return inspection->command.problem_count ? EXIT_BAD_INPUT : EXIT_FINE;
}

int cmd_inspect(int argc, char **argv)
{
    (void)argc;
    struct inspection inspection = {.command = {.context = &inspection, .file = on_file}};
    if (scan_command_parse(&inspection.command, argv, take_option) != EXIT_FINE ||
        default_to_this_machine(&inspection) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (inspection.json)
        print_json(&inspection);
    else
        print_text(&inspection);
    fflush(stdout);
    int exit_code = conclude(&inspection);
    inventory_release(&inspection.inventory);
    return exit_code;
}
