/* This process, when it is a compiler program. It lasts as long as the process, so nothing of it is
 * ever released. */
#pragma once

#include "common/cache/pipeline.h"
#include "common/deps/manifest.h"
#include "shim/programs/command.h"
#include "shim/programs/identity.h"

struct program {
    struct job job;
    struct outcome outcome;
    struct identity identity;
    char name[32]; /* With its version, such as "ptxas 13.0.88". */
    struct command command;

    /* Made with the keys. */
    struct digest source_content;
    struct digest input_contents[COMMAND_MAX_FILES]; /* Of the command's files that are inputs. */
    char *working_folder;
    char *source_folder; /* Absolute, if it is movable (common/deps/movable_folder.h). Else NULL. */
    struct manifest_request manifest;

    bool is_in_manifest;
    struct entry served;

    uint64_t id, enclosing_id; /* Of its event, and of the event of the compiler that started it. */
    uint64_t start_us, start_ns;
};
