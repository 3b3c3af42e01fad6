/* Whose work an event is, in the terms that a user knows. The log has only the file that made the
 * call, which may be one of many in a package, or a binding that passed the call on. */
#pragma once

#include "tools/logs/frameworks.h"

/* The strings are names (see names.h). */
struct origin {
    const char *title; /* "CuPy 14.2", "Triton", "libapp.so", "nvcc" or "the program". */
    const char *path;  /* Of the library that answers for it, or NULL. */
    enum framework framework;
    bool is_installed; /* A package manager put it there. */
    bool is_closed;    /* One of NVIDIA's libraries, which come without source. */
};

/* The first call for each library reads the metadata of the packages around it. */
struct origin origin_of_event(const struct event *event);

/* `path` is a name, or NULL. */
struct origin origin_of_library(const char *path);
