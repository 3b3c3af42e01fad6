/* Two runs side by side. docs/report.md describes the output. */
#pragma once

#include "tools/report/summary.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT
};

/* Prints on standard output. Both summaries were read with `reading`. */
void comparison_print(const struct summary sides[SIDE_COUNT], bool json, struct reading *reading);
