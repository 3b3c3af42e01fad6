/* Circumstances: what a result can depend on besides files and real variables. A manifest holds
 * each as a variable whose name has a blank in it, and whose value is computed here. The names
 * are stored, and explain a miss. */
#pragma once

#include "common/deps/stat_cache.h"
#include "shim/programs/program.h"

/* These are followed by a path, or by a program's bare name. */
#define CIRCUMSTANCE_PROGRAM "the content of "
#define CIRCUMSTANCE_TIME "the size or time of "
#define CIRCUMSTANCE_SIZE "the size of "
#define CIRCUMSTANCE_LISTING "the names in "
#define CIRCUMSTANCE_LINK "the link at "
#define CIRCUMSTANCE_SEARCH "where PATH finds "

/* This is followed by two paths, with CIRCUMSTANCE_PAIR between them. */
#define CIRCUMSTANCE_SAME_FOLDER "whether "
#define CIRCUMSTANCE_PAIR " is the same folder as "

/* This is followed by a command_file's `label`. */
#define CIRCUMSTANCE_FILE_NAME "the name of "

/* These tie a result to what is otherwise left out of its key. */
#define CIRCUMSTANCE_SOURCE_PATH "the source's folder"
#define CIRCUMSTANCE_ENVIRONMENT "the environment, which a script can read"
#define CIRCUMSTANCE_TERMINAL "the terminal or the locale, which shape the messages"

/* A manifest_request.value_of, whose context is the program. */
struct digest circumstance_value(const char *name, struct stat_cache *files, void *program);

/* False for the variables that change no result, or that CIRCUMSTANCE_TERMINAL covers. */
bool circumstance_variable_matters(const char *name);
