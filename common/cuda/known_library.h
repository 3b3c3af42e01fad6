/* Libraries that advice must treat apart, known by their paths. */
#pragma once

#include <stdbool.h>

/* "cuFFT" or the like for a library of NVIDIA's, which no user can rebuild; else NULL. */
const char *library_closed_product(const char *path);

/* Whether it is a binding, an interpreter or the C library: it holds no GPU code of its own. */
bool library_only_passes_on(const char *path);
