/* `jitlens inspect`: its options, the scan, and the checks of --fail-on. */
#include "common/base/array.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/commands/inspect/cell.h"
#include "tools/commands/inspect/inspect_json.h"
#include "tools/commands/inspect/inspect_text.h"
#include "tools/commands/inspect/kernel_list.h"
#include "tools/commands/inspect/overview.h"
#include "tools/files/allow_list.h"

#include <stdio.h>
#include <unistd.h>

static const enum verdict conditions[] = {VERDICT_PTX_JIT, VERDICT_NO_BINARY, VERDICT_JIT_FAILED,
                                          VERDICT_UNKNOWN};

/* What else --fail-on takes. Their bits follow those of `conditions`. */
enum {
    CONDITION_NO_CODE = ARRAY_COUNT(conditions),
    CONDITION_MISSING,
    CONDITION_UNREAD, /* Only for --allow: without that, it always fails the command. */
    CONDITION_COUNT
};

static const char *const condition_names[CONDITION_COUNT] = {
    "ptx_jit", "no_binary", "jit_failed", "unknown", "no_code", "missing", "unread"};

enum {
    MAX_LISTED_FILES = 10 /* More get an overview. */
};

static struct {
    struct scan_command command;
    struct inventory inventory;
    struct inspect_json writer;
    bool json, kernels, sizes, all;
    bool has_unread, has_missing; /* That --allow does not spare. */
    unsigned fail_on;             /* A bit for each condition. */
    struct allow_list allowed;
} inspection = {.allowed = {.conditions = condition_names, .condition_count = CONDITION_COUNT}};

/* With no target at all, the contents can still be listed. Gives an exit code. */
static int default_to_this_machine(void)
{
    struct targets *targets = &inspection.inventory.targets;
    const char *problem = targets->count ? NULL : targets_add_native(targets);
    if (problem)
        error_print("verdicts need --arch, such as --arch sm_90 (%s)", problem);
    return problem && inspection.fail_on ? EXIT_BAD_INPUT : EXIT_FINE;
}

static void on_file(const struct scan_file *file)
{
    const struct inventory_file *summary = inventory_add(&inspection.inventory, file);
    if (inspection.json)
        inspect_json_file(&inspection.writer, file, summary);
    else if (inspection.kernels)
        kernel_list_print(&inspection.command, file, &summary->holdings);
}

static void on_problem(const char *path, uint64_t offset, const char *cause)
{
    inspection.has_unread |=
        !allow_list_covers(&inspection.allowed, condition_names[CONDITION_UNREAD], path);
    if (inspection.json)
        inspect_json_problem(&inspection.writer, path, offset, cause);
}

static void on_missing(const char *path, const char *library)
{
    const char *condition = condition_names[CONDITION_MISSING];
    inspection.has_missing |= !allow_list_covers(&inspection.allowed, condition, library) &&
                              !allow_list_covers(&inspection.allowed, condition, path);
    if (inspection.json)
        inspect_json_missing(&inspection.writer, path, library);
}

static void print_json(char **paths)
{
    struct scan_command *command = &inspection.command;
    if (isatty(STDOUT_FILENO)) /* Progress would wipe the unfinished line. */
        command->progress_mode = PROGRESS_NEVER;
    inspection.writer = (struct inspect_json){.command = command,
                                              .targets = &inspection.inventory.targets,
                                              .with_kernels = inspection.kernels};
    inspect_json_begin(&inspection.writer);
    scan_command_run(command, paths);
    inspect_json_end(&inspection.writer);
}

static void print_text(char **paths)
{
    scan_command_run(&inspection.command, paths);
    bool is_long = inspection.all || inspection.sizes || inspection.kernels;
    if (inspection.inventory.file_count > MAX_LISTED_FILES && inspection.inventory.total.count &&
        !is_long)
        overview_print(&inspection.inventory);
    else if (inspection.inventory.total.count || !inspection.command.problem_count)
        inspect_text_print(&inspection.inventory, inspection.sizes);
}

/* Says so on stderr if any image has this verdict on this target. */
static bool meets(const struct inventory *inventory, size_t target, enum verdict verdict)
{
    uint64_t count = 0;
    const char *example = NULL;
    for (size_t i = 0; i < inventory->file_count; i++) {
        const struct inventory_file *file = &inventory->files[i];
        uint64_t images = file->results[target].images[verdict];
        if (images && !allow_list_covers(&inspection.allowed, verdict_name(verdict), file->path))
            count += images;
        if (count && !example)
            example = file->path;
    }
    if (count)
        error_print("--fail-on %s: %s on %s, as in %s", verdict_name(verdict),
                    format_count(count, "image", "images").text,
                    targets_name(&inventory->targets, target).text, example);
    return count > 0;
}

/* Says so on stderr if no image is meant for this target, or for any other GPU of its maker. */
static bool lacks_code(const struct inventory *inventory, size_t target)
{
    for (size_t i = 0; i < inventory->file_count; i++)
        if (cell_of(inventory->files[i].results[target].images, true).images)
            return false;
    if (inventory->total.count)
        error_print("--fail-on no_code: none of the GPU code can be loaded by %s GPUs",
                    inventory->targets.amd_targets[target] ? "AMD" : "NVIDIA");
    else
        error_print("--fail-on no_code: no GPU code was found");
    return true;
}

static int conclude(void)
{
    bool failed = false;
    for (size_t i = 0; i < ARRAY_COUNT(conditions); i++)
        for (size_t target = 0; target < inspection.inventory.targets.count; target++)
            if (inspection.fail_on >> i & 1)
                failed |= meets(&inspection.inventory, target, conditions[i]);
    bool checks_code = inspection.fail_on >> CONDITION_NO_CODE & 1;
    for (size_t target = 0; checks_code && target < inspection.inventory.targets.count; target++) {
        if (lacks_code(&inspection.inventory, target)) {
            failed = true;
            break;
        }
    }
    if ((inspection.fail_on >> CONDITION_MISSING & 1) && inspection.has_missing) {
        error_print("--fail-on missing: a needed library was not found");
        failed = true;
    }
    if (failed)
        return EXIT_CHECK_FAILED;
    return inspection.has_unread ? EXIT_BAD_INPUT : EXIT_FINE;
}

static int run_inspect(char **paths)
{
    if (!*paths)
        return error_in_usage("name a file or a folder");
    inspection.command.file = on_file;
    inspection.command.problem = on_problem;
    inspection.command.missing = on_missing;
    if (default_to_this_machine() != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (inspection.json)
        print_json(paths);
    else
        print_text(paths);
    fflush(stdout);
    int exit_code = conclude();
    allow_list_finish(&inspection.allowed);
    inventory_release(&inspection.inventory);
    return exit_code;
}

static const struct command_option options[] = {
    {"--arch", "LIST", "GPUs, such as sm_90, 80,90, H100 or gfx90a; default: this machine's",
     .parse = {targets_parse_list, &inspection.inventory.targets}},
    {"--driver", "VERSION", "Its CUDA version, such as 13.0, or its own, such as 580.65",
     .parse = {targets_parse_driver, &inspection.inventory.targets}},
    {"--fail-on", "LIST", "Exit with 1 on any of",
     .choices = {&inspection.fail_on, condition_names, CONDITION_UNREAD}},
    ALLOW_LIST_OPTION(inspection.allowed),
    {"--all", NULL, "List every file, however many there are", .flag = &inspection.all},
    {"--sizes", NULL, "Show the bytes of each architecture for each file",
     .flag = &inspection.sizes},
    {"--kernels", NULL, "List the kernels", .flag = &inspection.kernels},
    {"--json", NULL, "List every image and entry, as JSON", .flag = &inspection.json},
    SCAN_COMMAND_OPTIONS(inspection.command),
    {0},
};

const struct command inspect_command = {
    .name = "inspect",
    .synopsis = "[OPTION...] PATH...",
    .summary = "Tell which GPUs the code in files runs on, without running it",
    .notes = "A PATH is a program, library, object, fatbin, cubin, PTX or folder; or a wheel,\n"
             "conda or Debian package, zip or tar file. For --fail-on, no_code means that no\n"
             "GPU code was found, and missing that a needed library was not. What cannot be\n"
             "read gives exit code 2, unless --allow unread:FILE spares it.\n",
    .examples = "inspect ./simulate\n"
                "inspect --arch 80,90,120 --fail-on no_binary,unknown,no_code dist/k.whl\n",
    .options = options,
    .run = run_inspect,
    .max_operands = ANY_OPERANDS,
};
