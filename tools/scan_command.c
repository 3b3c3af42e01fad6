#include "tools/scan_command.h"

#include "tools/commands.h"
#include "tools/format.h"
#include "tools/options.h"

#include <inttypes.h>

static bool take_shared_option(struct scan_command *command, char ***next)
{
    bool taken;
    if (options_take_flag(next, "--deps", &taken))
        command->dependencies = SCAN_DEPENDENCIES_OF_LIBRARIES_TOO;
    else if (options_take_flag(next, "--no-deps", &taken))
        command->dependencies = SCAN_DEPENDENCIES_NONE;
    else if (options_take_flag(next, "--progress", &taken))
        command->progress_mode = PROGRESS_AT_ONCE;
    else if (options_take_flag(next, "--no-progress", &taken))
        command->progress_mode = PROGRESS_NEVER;
    else
        return false;
    return true;
}

int scan_command_parse(struct scan_command *command, char **argv,
                       int (*take_option)(void *context, char ***next))
{
    const char *name = argv[0];
    command->paths = argv;
    bool options_ended = false;
    for (char **next = argv + 1; *next;) {
        if (options_ended || **next != '-')
            argv[command->path_count++] = *next++;
        else if (!options_take_flag(&next, "--", &options_ended) &&
                 !take_shared_option(command, &next) &&
                 take_option(command->context, &next) != EXIT_FINE)
            return EXIT_BAD_INPUT;
    }
    return command->path_count || command->paths_are_optional
               ? EXIT_FINE
               : command_usage_error(name, "name a file or a folder");
}

void scan_command_problem(struct scan_command *command, const char *path, uint64_t offset,
                          const char *cause)
{
    progress_clear(&command->progress);
    command->problem_count++;
    if (offset == SCAN_NOWHERE)
        command_error("%s: %s", path, cause);
    else
        command_error("%s: at offset %" PRIu64 ": %s", path, offset, cause);
    if (command->problem)
        command->problem(command->context, path, offset, cause);
}

static void on_file(void *context, const struct scan_file *file)
{
    struct scan_command *command = context;
    command->file(command->context, file);
}

static void on_problem(void *context, const char *path, uint64_t offset, const char *cause)
{
    scan_command_problem(context, path, offset, cause);
}

static void on_missing(void *context, const char *path, const char *needed_library)
{
    struct scan_command *command = context;
    command->missing_count++;
    progress_clear(&command->progress);
    command_error("%s needs %s, which was not found and is left out", path, needed_library);
    if (command->missing)
        command->missing(command->context, path, needed_library);
}

static void on_progress(void *context, const char *path, uint64_t scanned_bytes)
{
    struct scan_command *command = context;
    progress_show(&command->progress, path, "scanned %s", format_size(scanned_bytes).text);
}

void scan_command_run(struct scan_command *command)
{
    const struct scan_visitor visitor = {command, on_file, on_problem, on_missing, on_progress};
    progress_init(&command->progress, command->progress_mode);
    scan_paths(&visitor, command->paths, command->path_count, command->dependencies);
    progress_clear(&command->progress);
}

uint64_t scan_command_entry_offset(const struct scan_image *image, const struct image_entry *entry)
{
    return image->offset + (uint64_t)(entry->stored.data - image->image.bytes.data);
}

bool scan_command_unpack(struct scan_command *command, const struct scan_file *file,
                         const struct scan_image *image, const struct image_entry *entry,
                         struct buffer *payload)
{
    progress_show(&command->progress, file->path, "unpacking image %zu of %zu",
                  (size_t)(image - file->images) + 1, file->image_count);
    if (payload->failed)
        buffer_release(payload);
    buffer_truncate(payload, 0);
    enum reason failure = image_unpack(entry, payload);
    if (failure)
        scan_command_problem(command, file->path, scan_command_entry_offset(image, entry),
                             failure == REASON_OUT_OF_MEMORY
                                 ? "memory ran out"
                                 : "an entry that is corrupt, or unpacks to over 1 GiB");
    return !failure;
}
