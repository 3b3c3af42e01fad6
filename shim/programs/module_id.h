/* nvcc makes a file's private symbols, such as a kernel in an unnamed namespace, unique by putting
 * a *module ID* into their names. The ID is "HASH_LENGTH_NAME_REST": a hash of the source's real
 * path, the source's name, and then a hash of the first external symbol. For a file with no such
 * symbol, the rest holds the process id instead. */
#pragma once

#include "common/base/view.h"

enum module_id {
    MODULE_ID_ABSENT,
    MODULE_ID_OF_PATH,
    MODULE_ID_RANDOM
};

/* Which kind of ID shows in a compiler's output. */
enum module_id module_id_in(struct view output);
