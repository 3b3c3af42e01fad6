/* A table of the modules and libraries that are loaded, and the handlers that unload them. */
#pragma once

#include "common/cache/entry/entry.h"
#include "shim/engine/handle_map.h"
#include "shim/engine/notice.h"

struct loaded {
    struct handle_node node;
    uint64_t load_id;
    unsigned generation;
    struct entry *served;
    struct notice_subject subject;
    const void *module; /* Of a library: the last that cuLibraryGetModule gave. */

    /* For kernel_lookup.c. */
    uint32_t compiles_at_load; /* By the driver, on any thread. */
    bool awaits_answer;        /* A library whose look-ups have yet to show whether it loads. */
    bool has_failed;
    struct digest *kernels;
    size_t kernel_count;
};

/* Takes over *served, which the driver may read until the handle is unloaded. */
void loaded_add(const void *handle, uint64_t load_id, bool is_library, struct entry *served,
                struct notice_subject subject);

/* Makes kernels that are looked up in a library's module count for the library's load. */
void loaded_add_module(const void *library, const void *module);

/* Hold the engine's lock. NULL for an unknown handle, and for one from before a fork. */
struct loaded *loaded_find(const void *handle);
