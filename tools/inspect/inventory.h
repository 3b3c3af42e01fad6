/* What is kept of each scanned file: counts and sizes, not images. A zeroed inventory is empty. */
#pragma once

#include "tools/scan/scan.h"
#include "tools/targets.h"

/* The entries of one kind and architecture. */
struct holding {
    enum code_kind kind;
    struct arch arch;
    uint64_t entries, stored_bytes, unpacked_bytes;
    bool has_code; /* Not all of them lie in vacant images. */
};

struct holdings {
    struct holding *items; /* By kind, then by architecture. */
    size_t count;
};

/* Of one file on one target. */
struct outcome {
    uint64_t images[VERDICT_COUNT];
    /* For `no_binary` and `jit_failed`, the image with the most entries speaks for the others. */
    struct explanation {
        struct buffer cause, fix;
        size_t entry_count;
    } no_binary, jit_failed;
};

struct inventory_file {
    char *path;
    size_t image_count;
    struct holdings holdings;
    struct outcome *outcomes; /* One for each target. */
};

struct inventory {
    struct targets targets;
    struct inventory_file *files;
    size_t file_count;
    struct holdings total;
};

/* Gives the file's summary, valid until the next call, or NULL when memory runs out. */
const struct inventory_file *inventory_add(struct inventory *inventory,
                                           const struct scan_file *file);
void inventory_release(struct inventory *inventory);

/* The place of the entry's kind and architecture, or else where they would go. */
size_t holdings_find(const struct holdings *holdings, const struct image_entry *entry);
