/* The JSON of `jitlens inspect`, written to standard output image by image. */
#pragma once

#include "tools/cli/json_output.h"
#include "tools/commands/inspect/inventory.h"
#include "tools/scan/scan_command.h"

struct inspect_json {
    struct scan_command *command;
    const struct targets *targets;
    bool with_kernels;
    struct record out, problems, missing;
};

/* The first three members must be set, and the others zero. */
void inspect_json_begin(struct inspect_json *json);
void inspect_json_file(struct inspect_json *json, const struct scan_file *file,
                       const struct inventory_file *summary);
void inspect_json_problem(struct inspect_json *json, const char *path, uint64_t offset,
                          const char *cause);
void inspect_json_missing(struct inspect_json *json, const char *path, const char *library);

/* Releases *json. */
void inspect_json_end(struct inspect_json *json);
