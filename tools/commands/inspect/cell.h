/* The verdicts of some images on one GPU, as a cell of a table. */
#pragma once

#include "common/image/verdict.h"
#include "tools/cli/terminal.h"

struct cell {
    char text[160];
    enum colour colour;
    enum verdict worst;
    unsigned gravity; /* Of `worst`: 0 with no images, 1 for sass, and more as it gets worse. */
    uint64_t images;
};

/* "sass" if the images agree; else "12 sass, 1 ptx_jit", or if `is_short`, "1 ptx_jit". */
struct cell cell_of(const uint64_t images[VERDICT_COUNT], bool is_short);
