/* A loaded copy of nvJitLink or libNVVM, and the functions that the engine calls for itself. */
#pragma once

#include "common/host/build_id.h"
#include "common/host/object.h"

#include <stdatomic.h>

/* What a handle's getters give. The logs come first. */
enum link_output {
    OUTPUT_ERROR_LOG,
    OUTPUT_INFO_LOG,
    OUTPUT_CUBIN,
    OUTPUT_PTX, /* Also libNVVM's result, whether PTX or LTO IR. */
    OUTPUT_LTO_IR,
    OUTPUT_COUNT
};

/* The names of the functions of nvJitLink, or of libNVVM, in any version. */
struct link_api {
    const char *title;
    const char *prefix;                /* Of its functions, after any underscores. */
    const char *known_names;           /* Its known functions, each between spaces. */
    const char *version;               /* This and the next two are function names. */
    const char *add_data;              /* Or NULL. */
    const char *getters[OUTPUT_COUNT]; /* NULL for an output that it lacks. */
};

struct link_getter {
    int (*size)(void *handle, size_t *size);
    int (*get)(void *handle, void *out);
};

/* Never freed; the library stays loaded. */
struct link_library {
    struct link_library *next;
    struct object object;
    char name[32]; /* Such as "nvjitlink 13.0". */
    struct build_id id;
    void *add_data;
    struct link_getter getters[OUTPUT_COUNT]; /* Zeroed where it has none. */
    atomic_bool has_unseen_calls;             /* It has functions that we do not hook. */
    atomic_bool is_altered;                   /* It was given a lasting option. */
    bool is_watched; /* Its prints and getenv calls are redirected. Under the engine's lock. */
};

/* The library that holds `function`. NULL if that is another interposer, or if the library is not
 * bound yet and the dynamic loader is busy. */
struct link_library *link_library_of(const struct link_api *api, const void *function);
