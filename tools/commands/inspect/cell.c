#include "tools/commands/inspect/cell.h"

#include "common/base/array.h"

#include <inttypes.h>

/* From good to bad. */
static const struct {
    enum verdict verdict;
    enum colour colour;
} parts[] = {
    {VERDICT_SASS, COLOUR_GOOD},       {VERDICT_PTX_JIT, COLOUR_WARNING},
    {VERDICT_UNKNOWN, COLOUR_WARNING}, {VERDICT_JIT_FAILED, COLOUR_BAD},
    {VERDICT_NO_BINARY, COLOUR_BAD},
};

struct cell cell_of(const uint64_t images[VERDICT_COUNT], bool is_short)
{
    struct cell cell = {.text = "-", .colour = COLOUR_FAINT};
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        cell.images += images[verdict];
    int used = 0;
    for (unsigned i = 0; i < ARRAY_COUNT(parts); i++) {
        uint64_t count = images[parts[i].verdict];
        const char *name = verdict_name(parts[i].verdict);
        if (!count)
            continue;
        cell.colour = parts[i].colour;
        cell.worst = parts[i].verdict;
        cell.gravity = i + 1;
        if (is_short)
            used = 0;
        if (count == cell.images)
            snprintf(cell.text, sizeof(cell.text), "%s", name);
        else
            used += snprintf(cell.text + used, sizeof(cell.text) - (size_t)used, "%s%" PRIu32 " %s",
                             used ? ", " : "", (uint32_t)count, name);
    }
    return cell;
}
