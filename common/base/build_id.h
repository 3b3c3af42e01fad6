/* What tells one build of a program or library from every other. Versions are too coarse. */
#pragma once

#include "common/base/object.h"

/* Hexadecimal; empty when there is none. */
struct build_id {
    char text[65];
};

/* The GNU build-id of a loaded object. */
struct build_id build_id_of_object(const struct object *object);

/* The GNU build-id of a file, read without loading it, or else a hash of its content. Empty when
 * the file cannot be read. */
struct build_id build_id_of_file(const char *path);
