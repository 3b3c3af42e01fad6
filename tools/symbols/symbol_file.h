/* The symbols of one executable or library, and of its separate debug file. */
#pragma once

#include "tools/symbols/debug_info.h"
#include "tools/symbols/spans.h"

struct symbol_source {
    Elf *elf;
    struct debug_info *debug_info;
    struct spans functions; /* Their values are offsets in the section `names`. */
    size_t names;
};

struct symbol_file {
    enum symbols_status status; /* For an address that neither source knows. */
    struct symbol_source binary, debug;
};

/* Accepts only files whose build-id is `build_id`; if that is empty, only files that have none. No
 * descriptor stays open. */
void symbol_file_open(struct symbol_file *file, const char *path, const char *build_id);

/* Like debug_info_find, and from the symbol tables where there is no DWARF. */
size_t symbol_file_find(struct symbol_file *file, uint64_t address,
                        struct symbols_place places[DEBUG_INFO_MAX_PLACES]);
