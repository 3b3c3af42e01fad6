/* Finds source positions in DWARF. */
#pragma once

#include "tools/symbols/symbols.h"

#include <libelf.h>

enum {
    DEBUG_INFO_MAX_PLACES = 64
};

struct debug_info;

/* Borrows `elf`, whose descriptor must still be open. NULL if it has no usable DWARF. */
struct debug_info *debug_info_open(Elf *elf);
void debug_info_close(struct debug_info *info);

/* Gives the number of places, innermost first. Their names are still mangled, and their strings
 * belong to `info`. */
size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct symbols_place places[DEBUG_INFO_MAX_PLACES]);
