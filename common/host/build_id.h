/* Identifies the exact build of a program or library, since builds may share a version number. */
#pragma once

#include "common/host/object.h"

/* Hexadecimal; empty when there is none. */
struct build_id {
    char text[65];
};

/* The GNU build-id of a loaded object. */
struct build_id build_id_of_object(const struct object *object);

/* As build_id_of_file, for the file that is mapped. After an upgrade or a change of the working
 * folder, the object's name may lead to another file, which is never read. */
struct build_id build_id_of_loaded(const struct object *object);

/* The GNU build-id of a file, read without loading it, or else a hash of its content. Empty when
 * the file cannot be read. */
struct build_id build_id_of_file(const char *path);
