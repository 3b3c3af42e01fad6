/* What is kept of each scanned file: counts and sizes, not images. A zeroed inventory is empty. */
#pragma once

#include "tools/scan/scan.h"
#include "tools/targets/targets.h"

/* The entries of one kind and architecture. */
struct holding {
    enum code_kind kind;
    struct arch arch;
    const char *amd_target;
    uint64_t entries, stored_bytes, unpacked_bytes;
    bool has_code; /* Not all of them lie in empty images. */
};

struct holdings {
    struct holding *items; /* By kind, then by architecture. */
    size_t count;
};

/* Of one file on one target. */
struct target_result {
    uint64_t images[VERDICT_COUNT];
    /* Each failure or doubt is explained by one example: the image with the most entries. */
    struct explanation {
        struct buffer cause, fix;
        size_t entry_count;
    } explanations[VERDICT_COUNT];
};

struct inventory_file {
    char *path;
    size_t image_count;
    struct holdings holdings;
    struct target_result *results; /* One for each target. */
};

struct inventory {
    struct targets targets;
    struct inventory_file *files;
    size_t file_count;
    struct holdings total;
};

/* Gives the file's summary, valid until the next call. */
const struct inventory_file *inventory_add(struct inventory *inventory,
                                           const struct scan_file *file);
void inventory_release(struct inventory *inventory);

/* "sm_90", or "gfx90a". */
struct arch_text holding_name(const struct holding *holding);

/* The place of the entry's kind and architecture, or else where they would go. */
size_t holdings_find(const struct holdings *holdings, const struct image_entry *entry);

/* Adds the counts and sizes of `more`. Free sum->items afterwards. */
void holdings_merge(struct holdings *sum, const struct holdings *more);

/* Adds "  sm_80 compute_90": those that have code. */
void holdings_add_names(struct buffer *out, const struct holdings *holdings);
