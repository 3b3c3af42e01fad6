#include "common/base/config.h"
#include "common/log/record.h"
#include "tools/commands.h"
#include "tools/format.h"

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

static int print_json(const struct config *config)
{
    struct record json;
    record_init(&json, "config");
    record_number(&json, "schema", 1);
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
    struct view line = record_finish(&json);
    fwrite(line.data, 1, line.size, stdout);
    record_release(&json);
    return line.size ? EXIT_FINE : command_error("out of memory");
}

int cmd_config(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--json") != 0)
            return command_usage_error("config", "unexpected argument '%s'", argv[i]);
    }
    struct config config;
    if (!config_load(&config))
        return command_error("out of memory");
    int exit_code = EXIT_FINE;
    if (argc > 1)
        exit_code = print_json(&config);
    else
        print_text(&config);
    config_release(&config);
    return exit_code;
}
