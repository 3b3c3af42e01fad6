/* What the driver would do with the images of a file. */
#pragma once

#include "common/image/select.h"
#include "tools/scan/scan.h"

struct judge {
    struct select_target target;
    bool has_link; /* The file has both parts of a program built with -rdc=true. */
    const struct scan_image *decisive_input; /* Of that link. */
};

struct judgement {
    struct selection selection;
    const struct image *decisive; /* Holds selection.entry: the image itself, or a link's input. */
    bool is_loaded;  /* False for a linker's input, an image without code, and the next. */
    bool is_foreign; /* The image is for the other maker's GPUs. */
};

/* Borrows `file`. */
void judge_init(struct judge *judge, const struct scan_file *file, struct select_target target);

struct judgement judge_image(const struct judge *judge, const struct scan_image *image);
