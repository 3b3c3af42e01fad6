/* What the commands that scan files share: paths, options, progress and messages. */
#pragma once

#include "tools/cli/progress.h"
#include "tools/scan/scan.h"

/* Rows for the option table of a command whose `struct scan_command` is `scan`. */
// clang-format off
#define SCAN_COMMAND_OPTIONS(scan)                                              \
    {"--deps", NULL, "Follow the needed libraries of libraries too",            \
     .sets = {&(scan).dependencies, SCAN_DEPENDENCIES_OF_LIBRARIES_TOO}},       \
    {"--no-deps", NULL, "Follow no needed libraries",                           \
     .sets = {&(scan).dependencies, SCAN_DEPENDENCIES_NONE}},                   \
    {"--root", "DIR", "Keep links within this unpacked image; / for none",      \
     .parse = {scan_command_parse_root, NULL}},                                 \
    {"--progress", NULL, "Show progress from the start",                        \
     .sets = {&(scan).progress_mode, PROGRESS_AT_ONCE}},                        \
    {"--no-progress", NULL, "Never show progress",                              \
     .sets = {&(scan).progress_mode, PROGRESS_NEVER}}
// clang-format on

struct scan_command {
    /* Set by the command. All callbacks but `file` may be NULL. */
    void (*file)(const struct scan_file *file);
    void (*problem)(const char *path, uint64_t offset, const char *cause);
    void (*missing)(const char *path, const char *needed_library);
    void (*visit)(const char *path); /* At least once for each file, even one without GPU code. */
    enum scan_dependencies dependencies;
    enum progress_mode progress_mode;

    struct progress progress;
    uint64_t problem_count;
    /* The last common stream that was unpacked, for the entries that share it. */
    const uint8_t *joint_source;
    struct buffer joint;
};

int scan_command_parse_root(const char *name, const char *folder, void *unused);

/* Scans the paths, which end with NULL. Problems and missing libraries go to stderr, and then to
 * their callbacks. */
void scan_command_run(struct scan_command *command, char **paths);

/* Reports a problem that the command itself met. `offset` may be SCAN_NOWHERE. */
void scan_command_problem(struct scan_command *command, const char *path, uint64_t offset,
                          const char *cause);

/* Replaces *payload by the entry's unpacked code. False after reporting a problem. */
bool scan_command_unpack(struct scan_command *command, const struct scan_file *file,
                         const struct scan_image *image, const struct image_entry *entry,
                         struct buffer *payload);

/* Where the entry's payload lies in the file. */
uint64_t scan_command_entry_offset(const struct scan_image *image, const struct image_entry *entry);
