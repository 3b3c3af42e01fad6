#include "common/base/array.h"
#include "common/base/suggestion.h"
#include "tools/cache/actions.h"
#include "tools/commands.h"

struct action {
    const char *name;
    int (*run)(const struct cache_call *call);
    bool takes_json;
    bool takes_arguments;
};

static const struct action actions[] = {
    {"stats", cache_stats, .takes_json = true},
    {"list", cache_list, .takes_json = true, .takes_arguments = true},
    {"verify", cache_verify, .takes_json = true},
    {"trim", cache_trim, .takes_json = true, .takes_arguments = true},
    {"clear", cache_clear, .takes_json = false},
    {"export", cache_export, .takes_arguments = true},
    {"import", cache_import, .takes_arguments = true},
};

static int run_action(const struct action *action, struct cache_call call)
{
    struct config config;
    if (!config_load(&config))
        return command_error("out of memory");
    call.config = &config;
    call.store = store_open(&config);
    int exit_code = call.store ? action->run(&call) : command_error("out of memory");
    store_close(call.store);
    config_release(&config);
    return exit_code;
}

static int parse_and_run(const struct action *action, int argc, char **argv)
{
    struct cache_call call = {.argv = argv};
    int kept = 0;
    for (int i = 0; i < argc; i++) {
        if (action->takes_json && strcmp(argv[i], "--json") == 0)
            call.json = true;
        else if (action->takes_arguments)
            argv[kept++] = argv[i];
        else
            return command_usage_error("cache", "unexpected argument '%s'", argv[i]);
    }
    argv[kept] = NULL;
    return run_action(action, call);
}

int cmd_cache(int argc, char **argv)
{
    if (argc < 2)
        return command_usage_error("cache", "expected an action, such as 'stats'");
    struct suggestion suggestion = {.typed = view_of_string(argv[1])};
    for (size_t i = 0; i < ARRAY_COUNT(actions); i++) {
        if (strcmp(argv[1], actions[i].name) == 0)
            return parse_and_run(&actions[i], argc - 2, argv + 2);
        suggestion_offer(&suggestion, actions[i].name);
    }
    if (suggestion.best)
        return command_error("'%s' is not an action; did you mean '%s'?", argv[1], suggestion.best);
    return command_usage_error("cache", "'%s' is not an action", argv[1]);
}
