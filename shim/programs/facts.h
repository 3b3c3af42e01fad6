/* From the access log of a real compile to the facts that its result depends on. */
#pragma once

#include "common/deps/stat_cache.h"
#include "common/deps/trace.h"
#include "shim/programs/program.h"

/* For each key, such as a content, the first path that had it. */
struct first_paths {
    struct intern keys;
    struct buffer paths; /* Each followed by a NUL. */
};

/* Set the first two members, and zero the rest. */
struct facts {
    struct program *program;
    bool can_refresh_times; /* A hit can write the present times into the line tables. */
    struct trace trace;
    struct intern written;  /* The paths that the compile wrote. */
    struct buffer accesses; /* Those that a hit repeats to the compiler that started this one. */
    bool has_run_script;
    bool is_relocatable;
    bool has_line_times;

    struct stat_cache files;
    struct intern resolved;          /* The paths that were checked for being a link. */
    struct first_paths once_headers; /* By content, of those that hold "#pragma once". */
    struct first_paths folders;      /* By device and inode. */
};

/* Fills the trace, whose `unusable` tells why the result must not be stored. */
void facts_gather(struct facts *facts, struct view access_log);

/* Makes the result depend on one of the names in circumstances.h, followed by `subject`. */
void facts_add_circumstance(struct facts *facts, const char *name, const char *subject);

/* Makes it depend on the name of each of the command's files. */
void facts_add_file_names(struct facts *facts);
