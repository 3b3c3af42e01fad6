/* One executable or library, with its separate debug file. Private to the symbols. */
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
    enum symbols_status status; /* Of an address that neither source knows. */
    struct symbol_source binary, debug;
};

/* Uses only files that have `build_id`, or none if that is empty. Holds no descriptor afterwards.
 * `debug_root` is the system's folder of debug files. */
void symbol_file_open(struct symbol_file *file, const char *path, const char *build_id,
                      const char *debug_root);
void symbol_file_close(struct symbol_file *file);

/* Like debug_info_find, and from the symbol tables where there is no DWARF. */
size_t symbol_file_find(struct symbol_file *file, uint64_t address,
                        struct symbols_place places[DEBUG_INFO_MAX_PLACES]);
