/* `jitlens snapshot`: the list of its actions. */
#include "tools/cli/command.h"

extern const struct command snapshot_save_action, snapshot_restore_action, snapshot_list_action;

static const struct command *const actions[] = {&snapshot_save_action, &snapshot_restore_action,
                                                &snapshot_list_action, NULL};

static const struct command_option options[] = {OPTION_CACHE_DIR, OPTION_LOG_DIR, {0}};

const struct command snapshot_command = {
    .name = "snapshot",
    .synopsis = "ACTION [OPTION...]",
    .summary = "Save, restore or list snapshots of the frameworks' caches",
    .notes = "'jitlens run' restores and saves the snapshot that JITLENS_SNAPSHOT names.\n",
    .examples = "snapshot save llama\n"
                "snapshot restore llama --arch sm_90\n"
                "snapshot list\n",
    .options = options,
    .actions = actions,
};
