/* Two runs side by side. docs/report.md describes the output. */
#pragma once

#include "tools/summary/summary.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT
};

/* Prints on standard output. */
void comparison_print(const struct summary sides[SIDE_COUNT], bool json);
