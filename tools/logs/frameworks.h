/* The frameworks that generate GPU code at run time, and the traces that each leaves in a log. Most
 * of their work is done where no preload sees it, and only their own caches can spare it. */
#pragma once

#include "tools/logs/event.h"

/* A framework that works through another comes right after that one. */
enum framework {
    FRAMEWORK_NONE,
    FRAMEWORK_TRITON,
    FRAMEWORK_INDUCTOR,
    FRAMEWORK_XLA,
    FRAMEWORK_JAX,
    FRAMEWORK_TORCH_EXTENSION,
    FRAMEWORK_FLASHINFER,
    FRAMEWORK_DEEP_GEMM,
    FRAMEWORK_TILELANG,
    FRAMEWORK_NUMBA,
    FRAMEWORK_WARP,
    FRAMEWORK_CUTE_DSL,
    FRAMEWORK_COUNT
};

struct framework_facts {
    const char *name;
    const char *module;   /* A file of its package, within site-packages; or NULL. */
    const char *variable; /* Moves its cache; or NULL. */
    const char *cache;    /* What a snapshot calls its cache; NULL if snapshots do not know it. */
    const char *unseen;   /* The work that jitlens can neither time nor serve. */
    const char *caveat;   /* A sentence on what its cache needs besides; or NULL. */
    bool drives_previous; /* It works through the framework before it. */
    bool hides_compiler;  /* Its compiler is built in, so a log shows only its loads. */
};

extern const struct framework_facts frameworks[FRAMEWORK_COUNT];

/* The framework that a library is part of. */
enum framework framework_of_library(const char *path);

/* The framework that an event's source, file, kernel or options betray. */
enum framework framework_of_work(const struct event *event);
