/* What the commands that scan files share: paths, options, progress and messages. */
#pragma once

#include "tools/progress.h"
#include "tools/scan/scan.h"

#define SCAN_COMMAND_HELP                                                               \
    "  --deps, --no-deps\n"                                                             \
    "                    Follow the needed libraries of libraries too, or of nothing\n" \
    "  --progress, --no-progress\n"                                                     \
    "                    Show progress from the start, or never\n"

struct scan_command {
    /* Set by the command. The callbacks get `context`; all but `file` may be NULL. */
    void *context;
    void (*file)(void *context, const struct scan_file *file);
    void (*problem)(void *context, const char *path, uint64_t offset, const char *cause);
    void (*missing)(void *context, const char *path, const char *needed_library);
    enum scan_dependencies dependencies;
    enum progress_mode progress_mode;
    bool paths_are_optional;

    char **paths;
    size_t path_count;
    struct progress progress;
    uint64_t problem_count, missing_count;
};

/* Reads the command line, and moves its paths to the front of argv. `take_option` steps over one of
 * the command's own options. Both give an exit code, after a message. */
int scan_command_parse(struct scan_command *command, char **argv,
                       int (*take_option)(void *context, char ***next));

/* Scans the paths. Problems and missing libraries go to stderr, and then to their callbacks. */
void scan_command_run(struct scan_command *command);

/* Reports a problem that the command itself met. `offset` may be SCAN_NOWHERE. */
void scan_command_problem(struct scan_command *command, const char *path, uint64_t offset,
                          const char *cause);

/* Replaces *payload by the entry's unpacked code. False after reporting a problem. */
bool scan_command_unpack(struct scan_command *command, const struct scan_file *file,
                         const struct scan_image *image, const struct image_entry *entry,
                         struct buffer *payload);

/* Where the entry's payload lies in the file. */
uint64_t scan_command_entry_offset(const struct scan_image *image, const struct image_entry *entry);
