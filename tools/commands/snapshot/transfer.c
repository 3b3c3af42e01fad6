/* `jitlens snapshot save` and `jitlens snapshot restore`. */
#include "common/base/text.h"
#include "tools/base/names.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/snapshot/arch.h"
#include "tools/snapshot/snapshot.h"
#include "tools/summary/snapshot_totals.h"

#include <stdlib.h>

static struct targets targets;
static bool wants_json;

static void print_line(struct buffer *line)
{
    format_print_text(stdout, buffer_string(line));
    putchar('\n');
    buffer_release(line);
}

static void print_missing_variables(const struct snapshot *snapshot,
                                    const struct snapshot_total *total)
{
    for (size_t i = 0; i < total->cache_count; i++) {
        const char *cache = total->caches[i].name;
        struct buffer line = {0};
        if (!caches_missing_variable(cache))
            continue;
        buffer_printf(&line, "For %s to find its files, set %s to %s", cache,
                      caches_missing_variable(cache), snapshot_folder_of(snapshot, cache)->path);
        print_line(&line);
    }
}

/* The result is worded from its record, and so exactly as a report words it. */
static void print_result(const struct snapshot *snapshot, const struct snapshot_result *result)
{
    struct record record;
    struct buffer arena = {0};
    struct buffer text = {0};
    struct snapshot_totals totals = {0};
    result_describe(result, &record);
    struct view line = text_trim(record_finish(&record));
    snapshot_totals_add(&totals, json_parse(line, &arena));
    if (wants_json) {
        printf("%.*s\n", (int)line.size, line.data);
    } else {
        buffer_printf(&text, "%s ", snapshot_total_label(totals.items));
        snapshot_total_describe(totals.items, &text);
        print_line(&text);
        if (!result->is_save)
            print_missing_variables(snapshot, totals.items);
    }
    snapshot_total_describe_failure(totals.items, &text);
    if (text.size)
        error_print("%s", buffer_string(&text));
    buffer_release(&text);
    snapshot_totals_release(&totals);
    buffer_release(&arena);
    record_release(&record);
}

/* Outside a named run, a log of its own would pass for the latest run. */
static void log_in_run(const struct config *config, const struct snapshot_result *result)
{
    if (!config->run)
        return;
    struct log_writer *log = log_writer_open(config);
    result_log(result, log);
    log_writer_close(log);
}

/* Puts the operand where JITLENS_SNAPSHOT is read, so that both spell a name alike. */
static int take_name(const char *name)
{
    size_t index = 0;
    while (strcmp(config_name(index), "JITLENS_SNAPSHOT") != 0)
        index++;
    const char *expected = name ? config_check(index, name) : NULL;
    if (expected)
        return error_print("the snapshot's name is not valid, expected %s", expected);
    if (name)
        setenv(config_name(index), name, 1);
    return command_config()->snapshot ? EXIT_FINE : error_in_usage("the snapshot needs a name");
}

static int transfer(const char *name, struct snapshot_result (*action)(struct snapshot *snapshot))
{
    if (take_name(name) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    const struct config *config = command_config();
    if (action == snapshot_save && config->mode == MODE_READONLY)
        return error_print("cannot save: JITLENS_MODE is readonly");
    uint64_t start_ns = clock_monotonic_ns();
    struct snapshot_id id = {config->snapshot,
                             targets.count ? arch_of_targets(&targets) : arch_of_machine()};
    uint64_t arch_ns = clock_monotonic_ns() - start_ns;
    if (!id.arch)
        return error_print("%s; name it with --arch", reason_cause(REASON_UNKNOWN_ARCH));

    struct snapshot snapshot;
    snapshot_open(&snapshot, id, config, command_store());
    snapshot.checks_remote = true;
    struct snapshot_result result = action(&snapshot);
    result_add_arch_time(&result, arch_ns);
    print_result(&snapshot, &result);
    log_in_run(config, &result);
    free(result.caches);
    snapshot_close(&snapshot);
    if (result.reason == REASON_NO_SNAPSHOT)
        return EXIT_CHECK_FAILED;
    return result.reason ? EXIT_BAD_INPUT : EXIT_FINE;
}

static int run_save(char **operands)
{
    return transfer(operands[0], snapshot_save);
}

static int run_restore(char **operands)
{
    return transfer(operands[0], snapshot_restore);
}

static const struct command_option options[] = {
    {"--arch", "LIST", "The GPU architecture, in place of this machine's",
     .parse = {targets_parse_list, &targets}},
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {0},
};

const struct command snapshot_save_action = {
    .name = "save",
    .synopsis = "[NAME]",
    .summary = "Add what is new in the caches to a snapshot",
    .options = options,
    .run = run_save,
    .max_operands = 1,
};

const struct command snapshot_restore_action = {
    .name = "restore",
    .synopsis = "[NAME]",
    .summary = "Put back the files that the caches lack",
    .options = options,
    .run = run_restore,
    .max_operands = 1,
};
