#include "tools/commands/warm/results.h"

#include "tools/cli/errors.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/commands/warm/plan_overview.h"

enum {
    MAX_LISTED_TASKS = 10 /* A dry run with more gives an overview. */
};

static const char *const state_names[] = {[TASK_WAITING] = "waiting",
                                          [TASK_CACHED] = "cached",
                                          [TASK_COMPILED] = "compiled",
                                          [TASK_FAILED] = "failed"};

static const char nothing_to_replay[] =
    "There are no inputs to replay. None are kept outside cache mode, with\n"
    "JITLENS_KEEP_INPUTS=off, or in a seed made without --with-inputs.";

static size_t count(const struct task_list *list, enum task_state state)
{
    size_t found = 0;
    for (size_t i = 0; i < list->count; i++)
        found += list->tasks[i].outcome.state == state;
    return found;
}

static bool was_used(const struct task_list *list, const struct ptx_compiler *compiler)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->tasks[i].compiler == compiler && list->tasks[i].outcome.state != TASK_FAILED)
            return true;
    return false;
}

static bool needs_compatible_reuse(const struct task_list *list)
{
    return ptx_compiler_is_program(&list->compilers->usual) &&
           was_used(list, &list->compilers->usual);
}

static int exit_code_of(const struct task_list *list)
{
    return count(list, TASK_FAILED) ? EXIT_CHECK_FAILED : EXIT_FINE;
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

static void print_tasks(const struct results *results)
{
    const struct task_list *list = results->list;
    for (const struct task *task = list->tasks; task < list->tasks + list->count; task++) {
        if (task->outcome.state == TASK_FAILED)
            print_task("Failed", task);
        else if (task->outcome.state == TASK_WAITING && results->is_dry_run)
            print_task(task->compiler ? "To do" : "To check", task);
    }
}

int results_print_text(const struct results *results)
{
    const struct task_list *list = results->list;
    size_t waiting = count(list, TASK_WAITING);
    if (results->is_dry_run && !results->lists_all &&
        waiting + count(list, TASK_FAILED) > MAX_LISTED_TASKS)
        plan_overview_print(list);
    else
        print_tasks(results);
    if (list->count == 0 && !results->lacks_input)
        puts(results->is_replay ? nothing_to_replay : "Nothing needs to be compiled.");
    else if (results->is_dry_run)
        printf("%zu to compile or check, %zu already cached, %zu failed\n", waiting,
               count(list, TASK_CACHED), count(list, TASK_FAILED));
    else
        printf("%zu compiled, %zu already cached, %zu failed, in %s\n", count(list, TASK_COMPILED),
               count(list, TASK_CACHED), count(list, TASK_FAILED),
               format_duration(results->elapsed_ns).text);
    if (waiting && !results->is_dry_run)
        printf("Interrupted with %zu to go. The same command goes on from here.\n", waiting);
    if (needs_compatible_reuse(list))
        printf(
            "These entries are of %s, not of a driver: programs need JITLENS_REUSE=compatible.\n",
            list->compilers->usual.name);
    if (was_used(list, &list->compilers->newer))
        printf("PTX that is too new for the driver went to %s: programs need JITLENS_PTXAS, or "
               "JITLENS_REUSE=compatible.\n",
               list->compilers->newer.name);
    return exit_code_of(list);
}

static void add_task(struct record *json, const struct task *task)
{
    record_begin_object(json, NULL);
    record_string(json, "label", task->label);
    record_string(json, "state", state_names[task->outcome.state]);
    if (task->sm)
        record_string(json, "arch", image_arch_text(CODE_SASS, (struct arch){.sm = task->sm}).text);
    if (task->size_bytes)
        record_number(json, "bytes", task->size_bytes);
    if (task->compiler)
        record_string(json, "compiler", task->compiler->name);
    if (*task->outcome.cause)
        record_string(json, "cause", task->outcome.cause);
    record_end_object(json);
}

int results_print_json(const struct results *results)
{
    const struct task_list *list = results->list;
    struct record json = json_output_begin(NULL);
    record_number(&json, "elapsed_ns", results->elapsed_ns);
    record_bool(&json, "needs_compatible_reuse", needs_compatible_reuse(list));
    record_bool(&json, "needs_rescue", was_used(list, &list->compilers->newer));
    for (enum task_state state = 0; state < TASK_STATE_COUNT; state++)
        record_number(&json, state_names[state], count(list, state));
    record_begin_array(&json, "tasks");
    for (size_t i = 0; i < list->count; i++)
        add_task(&json, &list->tasks[i]);
    record_end_array(&json);
    json_output_end(&json);
    return exit_code_of(list);
}
