#include "tools/scan/scan_command.h"

#include "tools/cli/errors.h"
#include "tools/cli/terminal.h"
#include "tools/scan/image_root.h"

#include <errno.h>
#include <inttypes.h>

int scan_command_parse_root(const char *name, const char *folder, void *unused)
{
    (void)unused;
    return image_root_set(folder) ? EXIT_FINE
                                  : error_print("%s %s: %s", name, folder, strerror(errno));
}

void scan_command_problem(struct scan_command *command, const char *path, uint64_t offset,
                          const char *cause)
{
    progress_clear(&command->progress);
    command->problem_count++;
    if (offset == SCAN_NOWHERE)
        error_print("%s: %s", path, cause);
    else
        error_print("%s: at offset %" PRIu64 ": %s", path, offset, cause);
    if (command->problem)
        command->problem(path, offset, cause);
}

static void on_file(void *context, const struct scan_file *file)
{
    struct scan_command *command = context;
    command->file(file);
    command->joint_source = NULL;
    buffer_release(&command->joint);
}

static void on_problem(void *context, const char *path, uint64_t offset, const char *cause)
{
    scan_command_problem(context, path, offset, cause);
}

static void on_missing(void *context, const char *path, const char *needed_library)
{
    struct scan_command *command = context;
    progress_clear(&command->progress);
    error_print("%s needs %s, which was not found and is left out", path, needed_library);
    if (command->missing)
        command->missing(path, needed_library);
}

static void on_progress(void *context, const char *path, uint64_t scanned_bytes)
{
    struct scan_command *command = context;
    if (command->visit)
        command->visit(path);
    progress_show(&command->progress, path, "scanned %s", format_size(scanned_bytes).text);
}

void scan_command_run(struct scan_command *command, char **paths)
{
    size_t count = 0;
    while (paths[count])
        count++;
    const struct scan_visitor visitor = {command, on_file, on_problem, on_missing, on_progress};
    progress_init(&command->progress, command->progress_mode);
    scan_paths(&visitor, paths, count, command->dependencies);
    progress_clear(&command->progress);
}

uint64_t scan_command_entry_offset(const struct scan_image *image, const struct image_entry *entry)
{
    if (image->unpacked.size)
        return image->offset;
    return image->offset + (uint64_t)(entry->stored.data - image->image.bytes.data);
}

/* A stream that does not unpack stays empty, so that each of its entries fails at once. */
static enum reason unpack_part(struct scan_command *command, const struct image_entry *entry,
                               struct buffer *payload)
{
    if (command->joint_source != entry->stored.data) {
        command->joint_source = entry->stored.data;
        buffer_truncate(&command->joint, 0);
        image_unpack_joint(entry, &command->joint);
    }
    return image_take_from_joint(entry, buffer_view(&command->joint), payload);
}

bool scan_command_unpack(struct scan_command *command, const struct scan_file *file,
                         const struct scan_image *image, const struct image_entry *entry,
                         struct buffer *payload)
{
    progress_show(&command->progress, file->path, "unpacking image %zu of %zu",
                  (size_t)(image - file->images) + 1, file->image_count);

    buffer_truncate(payload, 0);
    enum reason failure =
        entry->joint_bytes ? unpack_part(command, entry, payload) : image_unpack(entry, payload);
    if (failure)
        scan_command_problem(command, file->path, scan_command_entry_offset(image, entry),
                             "an entry that is corrupt, or unpacks to over 1 GiB");
    return !failure;
}
