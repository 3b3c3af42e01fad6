/* `jitlens cache`: the list of its actions. Each has a file in this folder. */
#include "tools/cli/command.h"

extern const struct command cache_stats, cache_list, cache_verify, cache_trim, cache_zero,
    cache_clear, cache_export, cache_import;

static const struct command *const actions[] = {&cache_stats,  &cache_list,   &cache_verify,
                                                &cache_trim,   &cache_zero,   &cache_clear,
                                                &cache_export, &cache_import, NULL};

static const struct command_option options[] = {OPTION_CACHE_DIR, {0}};

const struct command cache_command = {
    .name = "cache",
    .synopsis = "ACTION [OPTION...]",
    .summary = "Show, check, trim or ship the cache",
    .examples = "cache stats\n"
                "cache trim --older-than 30d\n"
                "cache export --last-run job.seed\n",
    .options = options,
    .actions = actions,
};
