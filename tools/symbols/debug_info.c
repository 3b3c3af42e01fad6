/* This uses libdw and not libdwfl, which asks debuginfod servers for what it cannot find. */
#include "tools/symbols/debug_info.h"

#include "common/base/array.h"
#include "tools/symbols/spans.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

enum {
    MAX_NESTING = 128
};

struct unit {
    Dwarf_Die die;
    bool is_indexed;
    struct spans functions; /* Their values are offsets of DWARF entries. */
};

struct debug_info {
    Dwarf *dwarf;
    struct unit *units;
    size_t unit_count;
    struct spans unit_spans; /* Not from .debug_aranges, which Clang leaves out. */
};

static void add_ranges(struct spans *spans, Dwarf_Die *die, uint64_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        spans_add(spans, (struct span){start, end, value});
}

static void index_units(struct debug_info *info)
{
    Dwarf_Off next;
    size_t header_size;
    for (Dwarf_Off offset = 0;
         dwarf_nextcu(info->dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0 &&
         next > offset;
         offset = next) {
        struct unit *unit = ARRAY_PUSH(info->units, info->unit_count);
        if (dwarf_offdie(info->dwarf, offset + header_size, &unit->die))
            add_ranges(&info->unit_spans, &unit->die, info->unit_count - 1);
    }
    spans_sort(&info->unit_spans);
}

struct debug_info *debug_info_open(Elf *elf)
{
    struct debug_info *info = calloc(1, sizeof(*info));
    info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (info->dwarf)
        index_units(info);
    if (info->unit_spans.count)
        return info;
    debug_info_close(info);
    return NULL;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->unit_count; i++)
        spans_release(&info->units[i].functions);
    free(info->units);
    spans_release(&info->unit_spans);
    dwarf_end(info->dwarf);
    free(info);
}

/* Functions lie at any depth: in namespaces, classes and, as lambdas, in other functions. */
static void index_functions(struct unit *unit)
{
    Dwarf_Die path[MAX_NESTING];
    Dwarf_Off last_offset = 0;
    size_t depth = dwarf_child(&unit->die, &path[0]) == 0;
    while (depth) {
        Dwarf_Die *die = &path[depth - 1];
        Dwarf_Off offset = dwarf_dieoffset(die);
        if (offset <= last_offset) /* Damaged links would lead through the same entries again. */
            break;
        last_offset = offset;
        if (dwarf_tag(die) == DW_TAG_subprogram)
            add_ranges(&unit->functions, die, offset);
        if (depth < MAX_NESTING && dwarf_child(die, &path[depth]) == 0) {
            depth++;
            continue;
        }
        while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
            depth--;
    }
    spans_sort(&unit->functions);
    unit->is_indexed = true;
}

/* Moves *scope to its child that covers `address`. */
static bool enter_child(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static const char *function_name(Dwarf_Die *die)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute attribute;
    for (size_t i = 0; !name && i < ARRAY_COUNT(attributes); i++)
        name = dwarf_formstring(dwarf_attr_integrate(die, attributes[i], &attribute));
    return name;
}

static void set_call_site(struct symbols_place *caller, struct unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, number, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0)
        caller->line = (unsigned)number;
}

static void set_line(struct symbols_place *place, struct unit *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        place->file = dwarf_linesrc(line, NULL, NULL);
        place->line = number > 0 ? (unsigned)number : 0;
    }
}

/* Fills `places`, outermost first. There is always one place, though it may be empty. */
static size_t find_in_unit(struct debug_info *info, struct unit *unit, uint64_t address,
                           struct symbols_place *places)
{
    size_t count = 1;
    places[0] = (struct symbols_place){0};
    const struct span *function = spans_find(&unit->functions, address);
    Dwarf_Die scope;
    if (function && dwarf_offdie(info->dwarf, function->value, &scope)) {
        places[0].function = function_name(&scope);
        for (size_t depth = 0; depth < MAX_NESTING && enter_child(&scope, address); depth++) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            set_call_site(&places[count - 1], unit, &scope);
            if (count == DEBUG_INFO_MAX_PLACES)
                return count;
            places[count++] =
                (struct symbols_place){.function = function_name(&scope), .inlined = true};
        }
    }
    set_line(&places[count - 1], unit, address);
    return count;
}

size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct symbols_place places[DEBUG_INFO_MAX_PLACES])
{
    const struct span *span = spans_find(&info->unit_spans, address);
    if (!span)
        return 0;
    struct unit *unit = &info->units[span->value];
    if (!unit->is_indexed)
        index_functions(unit);
    struct symbols_place outermost_first[DEBUG_INFO_MAX_PLACES];
    size_t count = find_in_unit(info, unit, address, outermost_first);
    for (size_t i = 0; i < count; i++)
        places[i] = outermost_first[count - 1 - i];
    return count;
}
