/* `jitlens config`: shows the settings. Its actions are in one_setting.c. */
#include "tools/cli/command.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"

static bool wants_json;

static const char *origin_name(const struct config_origin *origin)
{
    if (!origin->is_set)
        return "default";
    return origin->file ? "file" : "environment";
}

static void print_note(const char *text)
{
    fputs("  (", stdout);
    format_print_text(stdout, text);
    fputs(")", stdout);
}

static void print_placement(const struct config *config)
{
    if (config->store.cause == PLACEMENT_AS_ASKED)
        return;
    struct buffer line = {0};
    buffer_printf(&line, "The store is in %s, since ", config->store.folder);
    placement_explain(&config->store, config->cache_dir, &line);
    puts("");
    format_print_text(stdout, buffer_string(&line));
    puts("");
    buffer_release(&line);
}

static void print_text(const struct config *config)
{
    for (size_t i = 0; i < config_count(); i++) {
        const struct config_origin *origin = &config->origins[i];
        struct buffer value = {0};
        config_show(config, i, &value);
        printf("%-24s %-12s ", config_name(i), origin_name(origin));
        format_print_text(stdout, value.size ? buffer_string(&value) : "(none)");
        if (origin->file)
            print_note(origin->file);
        if (origin->was_rejected)
            print_note("a bad value was ignored");
        puts("");
        buffer_release(&value);
    }
    print_placement(config);
}

static void print_json(const struct config *config)
{
    struct record json = json_output_begin("config");
    record_string(&json, "store_dir", config->store.folder);
    record_begin_array(&json, "settings");
    for (size_t i = 0; i < config_count(); i++) {
        struct buffer value = {0};
        config_show(config, i, &value);
        record_begin_object(&json, NULL);
        record_string(&json, "name", config_name(i));
        record_text(&json, "value", buffer_view(&value));
        record_string(&json, "origin", origin_name(&config->origins[i]));
        record_string(&json, "file", config->origins[i].file);
        record_bool(&json, "rejected", config->origins[i].was_rejected);
        record_string(&json, "help", config_help(i));
        record_end_object(&json);
        buffer_release(&value);
    }
    record_end_array(&json);
    json_output_end(&json);
}

static int run_config(char **operands)
{
    (void)operands;
    (wants_json ? print_json : print_text)(command_config());
    return EXIT_FINE;
}

static const struct command_option options[] = {
    {"--json", NULL, "Print JSON, with the meaning of each setting", .flag = &wants_json},
    OPTION_CACHE_DIR,
    OPTION_LOG_DIR,
    {0},
};

extern const struct command config_get_action, config_set_action;

static const struct command *const actions[] = {&config_get_action, &config_set_action, NULL};

const struct command config_command = {
    .name = "config",
    .synopsis = "[OPTION...] | get NAME | set NAME VALUE",
    .summary = "Show each setting with its value and origin, or change one",
    .examples = "config\n"
                "config get cache_dir\n"
                "config set max_size 20G\n",
    .options = options,
    .run = run_config,
    .actions = actions,
};
