/* `jitlens cache`: the list of its actions, each of which has a file in this folder, and the check
 * that comes before them all. */
#include "common/cache/entry/signed_entry.h"
#include "common/cache/local/disk.h"
#include "common/remote/backend.h"
#include "tools/cli/command.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

extern const struct command cache_stats, cache_list, cache_verify, cache_trim, cache_zero,
    cache_clear, cache_export, cache_import;

static const struct command *const actions[] = {&cache_stats,  &cache_list,   &cache_verify,
                                                &cache_trim,   &cache_zero,   &cache_clear,
                                                &cache_export, &cache_import, NULL};

static bool is_signed_entry(const char *path)
{
    struct buffer content = {0};
    struct entry entry = {0};
    struct digest key;
    bool is_signed = digest_from_text(view_of_string(basename(path)), &key) &&
                     file_read(path, REMOTE_MAX_VALUE_BYTES, &content) &&
                     !signed_entry_unpack(buffer_view(&content), key, &(struct mac_key){0}, &entry);
    entry_release(&entry);
    buffer_release(&content);
    return is_signed;
}

/* A remote's folder is laid out as a store is, but has no ledger, and its entries end in a
 * signature. `verify` would take them all for damaged, and remove them. */
static bool is_folder_of_remote(const char *root)
{
    bool is_remote = false;
    glob_t found = {0};
    struct buffer pattern = {0};
    struct buffer ledger = {0};
    for (const char *at = root; *at; at++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buffer_add_string(&pattern, "/*/*");
    buffer_printf(&ledger, "%s/" DISK_LEDGER_NAME, root);
    if (access(buffer_string(&ledger), F_OK) != 0)
        glob(buffer_string(&pattern), GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !is_remote; i++)
        is_remote = is_signed_entry(found.gl_pathv[i]);
    globfree(&found);
    buffer_release(&pattern);
    buffer_release(&ledger);
    return is_remote;
}

static int check_folder(void)
{
    const char *folder = command_config()->store.folder;
    struct stat status;
    if (folder && stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_print("the store '%s' is not a folder", folder);
    if (is_folder_of_remote(store_root(command_store())))
        return error_print("'%s' is a remote's folder and no store; name it in JITLENS_REMOTE",
                           folder);
    return EXIT_FINE;
}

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
    .check = check_folder,
};
