/* The compilers that run as programs, and how to read their command lines. A new one is a file that
 * defines its `struct compiler`, and a row in the table of identity.c. */
#pragma once

#include "common/base/reason.h"

#include <stddef.h>

/* What an option means for the cache. One that no table lists enters the key as it is spelt. */
enum option_role {
    OPTION_VALUED,      /* It takes a value, which must not be mistaken for the source. */
    OPTION_ARCH,        /* Its value is the GPU architecture. */
    OPTION_SOURCE_NAME, /* Its value names the source for people. */
    OPTION_BYPASS,      /* A run with it is left to the compiler. */
    /* The values of these name files, and the names stay out of the key. */
    OPTION_OUTPUT,      /* Code. */
    OPTION_TEXT_OUTPUT, /* Text in which the names of other files may be replaced. */
    OPTION_INPUT,       /* Its content enters the key. */
    OPTION_MENTIONED    /* The compiler only writes its name into a text output. */
};

struct option_row {
    const char *names; /* With a blank on both sides of each. A value follows "=" or a blank. */
    enum option_role role;
    enum reason bypass;
};

struct command;

struct compiler {
    const char *name;
    /* A text in its executable. It must be absent from the earlier compilers of the table, and from
     * this compiler's library form, which an application may have linked statically. */
    const char *mark;
    unsigned served_by;               /* Its bit in JITLENS_PROGRAMS; 0 if it is only recorded. */
    const struct option_row *options; /* They end with a zeroed row. */
    const char *source_extensions;    /* Spelt as `names` is. NULL if any file may be the source. */
    bool preprocesses; /* The source's name can change the code, and so is part of the key. */
    bool is_driver;    /* It runs other programs, and derives names from those that it is given. */
    /* As ptxas does: it uses no file of its installation, its code holds no name from the command
     * line, its messages are plain, and it looks at other files only for a line table. */
    bool only_assembles;
    bool renames_output; /* It writes its code to a new file, even if the output exists. */
    /* Optional: settles what the table cannot. False if this run compiles no GPU code. */
    bool (*complete)(struct command *command);
};

extern const struct compiler nvcc_compiler, cicc_compiler, ptxas_compiler, nvlink_compiler,
    tileiras_compiler, clang_compiler;
