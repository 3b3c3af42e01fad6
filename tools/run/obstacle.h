/* What keeps the loader from preloading anything into a program. */
#pragma once

/* Completes "... because it", or is NULL if nothing is seen. `name` is sought as execvp does. */
const char *obstacle_of(const char *name);
