#pragma once

#include <check.h>
#include <stdint.h>

/* Each test program defines this, and adds its tests to `tests`. */
void unit_add_tests(TCase *tests);

/* A path in a folder that is empty when a test starts and removed when it ends. The result stays
 * valid until then. */
const char *unit_path(const char *name);

/* The same sequence in every run. */
uint64_t unit_random(void);
