/* Opening and calling a library at run time. Failures leave no message in dlerror, and forks wait
 * while a library is opened or closed. */
#pragma once

#include "common/base/buffer.h"
#include "common/host/object.h"

/* One member of a structure of function pointers, and the symbol that fills it. */
struct library_symbol {
    const char *name;
    size_t offset;
};

/* dlopen with RTLD_LAZY | RTLD_LOCAL added to `flags`. */
void *library_open(const char *name, int flags);

/* A handle of the loaded object with this name (see struct object), or NULL. Loads nothing. */
void *library_reopen(const char *name);

void library_close(void *handle);

/* A handle, never to be closed, of the library that holds `address`, or NULL. The library then
 * stays loaded, so its functions' addresses may be kept. */
void *library_pin(const void *address);

bool library_object(void *handle, struct object *object);

void *library_symbol(void *handle, const char *name);

/* Fills `functions`. A missing symbol gives NULL there, and makes the result false. */
bool library_bind(void *handle, const struct library_symbol *symbols, size_t count,
                  void *functions);

/* Sets *path to the file that dlopen(`name`) would open if the library `handle` called it. False
 * where only the loader can tell, as for the libraries in its cache. */
bool library_search(void *handle, const char *name, struct buffer *path);
