/* A loaded copy of nvJitLink or libNVVM, and the functions that the engine calls for itself. */
#pragma once

#include "common/base/build_id.h"
#include "common/base/object.h"

#include <stdatomic.h>

/* What a handle's getters give. The logs come first. */
enum link_output {
    OUTPUT_ERROR_LOG,
    OUTPUT_INFO_LOG,
    OUTPUT_CUBIN,
    OUTPUT_PTX, /* And libNVVM's result, whatever it is. */
    OUTPUT_LTO_IR,
    OUTPUT_COUNT
};

/* What is common to all versions of one library. */
struct link_api {
    const char *title;
    const char *prefix;                /* Of its functions, after any underscores. */
    const char *known_names;           /* Each between blanks: hooked, or needing no hook. */
    const char *version;               /* These name functions. */
    const char *add_data;              /* Or NULL. */
    const char *getters[OUTPUT_COUNT]; /* NULL for what it never has. */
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
    atomic_bool has_unseen_calls;             /* A handle could reach it past our hooks. */
    atomic_bool is_altered;                   /* By an option that outlasts its link. */
    bool is_watched; /* For prints and variables. Under the engine's lock. */
};

/* The library that holds `function`, or NULL if that is not the real one. */
struct link_library *link_library_of(const struct link_api *api, const void *function);
