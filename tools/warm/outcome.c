#include "tools/warm/outcome.h"

#include "tools/cache/output.h"
#include "tools/commands.h"
#include "tools/format.h"

static const char *const state_names[] = {[TASK_WAITING] = "waiting",
                                          [TASK_CACHED] = "cached",
                                          [TASK_COMPILED] = "compiled",
                                          [TASK_FAILED] = "failed"};

static const char nothing_to_replay[] =
    "There are no inputs to replay. None are kept outside cache mode, with\n"
    "JITLENS_KEEP_INPUTS=off, or in a seed made without --with-inputs.";

static size_t count(const struct agenda *agenda, enum task_state state)
{
    size_t found = 0;
    for (size_t i = 0; i < agenda->count; i++)
        found += agenda->tasks[i].outcome.state == state;
    return found;
}

static bool was_used(const struct agenda *agenda, const struct ptx_compiler *compiler)
{
    for (size_t i = 0; i < agenda->count; i++)
        if (agenda->tasks[i].compiler == compiler && agenda->tasks[i].outcome.state != TASK_FAILED)
            return true;
    return false;
}

static bool needs_compatible_reuse(const struct agenda *agenda)
{
    return agenda->compilers->usual.is_program && was_used(agenda, &agenda->compilers->usual);
}

static int exit_code_of(const struct agenda *agenda)
{
    return count(agenda, TASK_FAILED) ? EXIT_CHECK_FAILED : EXIT_FINE;
}

static void print_task(const char *heading, const struct task *task)
{
    printf("%-9s ", heading);
    format_print_text(stdout, task->label);
    if (task->sm)
        printf(" for sm_%u", task->sm);
    if (task->outcome.state == TASK_FAILED) {
        fputs(": ", stdout);
        format_print_text(stdout, task->outcome.cause);
    } else if (task->size_bytes) {
        printf(", %s of PTX", format_size(task->size_bytes).text);
    }
    puts("");
}

int outcome_print_text(const struct outcome *outcome)
{
    const struct agenda *agenda = outcome->agenda;
    for (const struct task *task = agenda->tasks; task < agenda->tasks + agenda->count; task++) {
        if (task->outcome.state == TASK_FAILED)
            print_task("Failed", task);
        else if (task->outcome.state == TASK_WAITING && outcome->is_dry_run)
            print_task(task->compiler ? "To do" : "To check", task);
    }
    size_t waiting = count(agenda, TASK_WAITING);
    if (agenda->count == 0 && !outcome->lacks_input)
        puts(outcome->is_replay ? nothing_to_replay : "Nothing needs to be compiled.");
    else if (outcome->is_dry_run)
        printf("%zu to compile or check, %zu already cached, %zu failed\n", waiting,
               count(agenda, TASK_CACHED), count(agenda, TASK_FAILED));
    else
        printf("%zu compiled, %zu already cached, %zu failed, in %s\n",
               count(agenda, TASK_COMPILED), count(agenda, TASK_CACHED), count(agenda, TASK_FAILED),
               format_duration(outcome->elapsed_ns).text);
    if (waiting && !outcome->is_dry_run)
        printf("Interrupted with %zu to go. The same command goes on from here.\n", waiting);
    if (needs_compatible_reuse(agenda))
        printf(
            "These entries are of %s, not of a driver: programs need JITLENS_REUSE=compatible.\n",
            agenda->compilers->usual.name);
    if (was_used(agenda, &agenda->compilers->newer))
        printf("PTX that is too new for the driver went to %s: programs need JITLENS_PTXAS, or "
               "JITLENS_REUSE=compatible.\n",
               agenda->compilers->newer.name);
    return exit_code_of(agenda);
}

static bool add_task(cJSON *tasks, const struct task *task)
{
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(tasks, item) && output_add_text(item, "label", task->label) &&
           output_add_text(item, "state", state_names[task->outcome.state]) &&
           (!task->sm ||
            output_add_text(item, "arch",
                            image_arch_text(CODE_SASS, (struct arch){.sm = task->sm}).text)) &&
           (!task->size_bytes || output_add_integer(item, "bytes", task->size_bytes)) &&
           (!task->compiler || output_add_text(item, "compiler", task->compiler->name)) &&
           (!*task->outcome.cause || output_add_text(item, "cause", task->outcome.cause));
}

int outcome_print_json(const struct outcome *outcome)
{
    const struct agenda *agenda = outcome->agenda;
    cJSON *root = cJSON_CreateObject();
    bool ok =
        output_add_integer(root, "schema", 1) &&
        output_add_integer(root, "elapsed_ns", outcome->elapsed_ns) &&
        cJSON_AddBoolToObject(root, "needs_compatible_reuse", needs_compatible_reuse(agenda)) &&
        cJSON_AddBoolToObject(root, "needs_rescue", was_used(agenda, &agenda->compilers->newer));
    for (enum task_state state = 0; ok && state < TASK_STATE_COUNT; state++)
        ok = output_add_integer(root, state_names[state], count(agenda, state));
    cJSON *tasks = cJSON_AddArrayToObject(root, "tasks");
    for (size_t i = 0; ok && i < agenda->count; i++)
        ok = add_task(tasks, &agenda->tasks[i]);
    int exit_code = output_print_json(root, ok && tasks);
    return exit_code ? exit_code : exit_code_of(agenda);
}
