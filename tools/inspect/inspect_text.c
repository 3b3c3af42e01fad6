#include "tools/inspect/inspect_text.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/colour.h"
#include "tools/format.h"

#include <inttypes.h>

enum {
    MAX_NAME_COLUMNS = 48 /* A longer name gets a line of its own. */
};

struct page {
    const struct inventory *inventory;
    bool coloured;
    size_t shared_bytes; /* Of the folder or wheel with which every path starts. */
    int name_columns;
    int cell_columns[TARGETS_MAX];
};

struct cell {
    char text[160];
    enum colour colour;
};

/* From good to bad. */
static const struct {
    enum verdict verdict;
    enum colour colour;
} cell_parts[] = {
    {VERDICT_SASS, COLOUR_GOOD},       {VERDICT_PTX_JIT, COLOUR_WARNING},
    {VERDICT_UNKNOWN, COLOUR_WARNING}, {VERDICT_JIT_FAILED, COLOUR_BAD},
    {VERDICT_NO_BINARY, COLOUR_BAD},
};

static uint64_t judged_images(const struct outcome *outcome)
{
    uint64_t total = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        total += outcome->images[verdict];
    return total;
}

/* "sass" if the images agree; else "12 sass, 1 ptx_jit". */
static struct cell cell_of(const struct outcome *outcome)
{
    struct cell cell = {"-", COLOUR_FAINT};
    int used = 0;
    for (size_t i = 0; i < ARRAY_COUNT(cell_parts); i++) {
        uint64_t count = outcome->images[cell_parts[i].verdict];
        const char *name = verdict_name(cell_parts[i].verdict);
        if (!count)
            continue;
        cell.colour = cell_parts[i].colour;
        if (count == judged_images(outcome))
            snprintf(cell.text, sizeof(cell.text), "%s", name);
        else
            used += snprintf(cell.text + used, sizeof(cell.text) - (size_t)used, "%s%" PRIu32 " %s",
                             used ? ", " : "", (uint32_t)count, name);
    }
    return cell;
}

static size_t shared_folder_bytes(const struct inventory *inventory)
{
    const char *first = inventory->files[0].path;
    size_t size = strlen(first);
    for (size_t i = 1; i < inventory->file_count; i++) {
        size_t same = 0;
        while (same < size && inventory->files[i].path[same] == first[same])
            same++;
        size = same;
    }
    while (size && first[size - 1] != '/' && first[size - 1] != '!')
        size--;
    return size > 1 ? size : 0;
}

static const char *name_of(const struct page *page, const struct inventory_file *file)
{
    return file->path + page->shared_bytes;
}

static int columns_of(const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, view_of_string(text));
    int columns = 0;
    for (size_t i = 0; i < printable.size; i++)
        columns += (printable.data[i] & 0xC0) != 0x80;
    buffer_release(&printable);
    return columns;
}

static void widen(int *columns, int wanted)
{
    if (wanted > *columns)
        *columns = wanted;
}

static void measure(struct page *page)
{
    const struct inventory *inventory = page->inventory;
    page->shared_bytes = shared_folder_bytes(inventory);
    page->name_columns = columns_of("File");
    for (size_t i = 0; i < inventory->file_count; i++) {
        const struct inventory_file *file = &inventory->files[i];
        int columns = columns_of(name_of(page, file));
        widen(&page->name_columns, columns <= MAX_NAME_COLUMNS ? columns : 0);
        /* The last column is not padded. */
        for (size_t j = 0; j + 1 < inventory->targets.count; j++) {
            widen(&page->cell_columns[j], columns_of(targets_name(&inventory->targets, j).text));
            widen(&page->cell_columns[j], columns_of(cell_of(&file->outcomes[j]).text));
        }
    }
}

static const char *paint(const struct page *page, enum colour colour)
{
    return colour_code(page->coloured, colour);
}

static void print_holdings(const struct holdings *holdings)
{
    size_t printed = 0;
    for (size_t i = 0; i < holdings->count; i++) {
        const struct holding *item = &holdings->items[i];
        if (item->has_code)
            printf("%s%s", printed++ ? " " : "  ", image_arch_text(item->kind, item->arch).text);
    }
}

static void print_row(const struct page *page, const struct inventory_file *file)
{
    format_print_text(stdout, name_of(page, file));
    int padding = page->name_columns - columns_of(name_of(page, file));
    printf("%s%*s  %6zu", padding < 0 ? "\n" : "", padding < 0 ? page->name_columns : padding, "",
           file->image_count);
    size_t target_count = page->inventory->targets.count;
    for (size_t i = 0; i < target_count; i++) {
        struct cell cell = cell_of(&file->outcomes[i]);
        printf("  %s%-*s%s", paint(page, cell.colour), page->cell_columns[i], cell.text,
               paint(page, COLOUR_PLAIN));
    }
    if (!target_count)
        print_holdings(&file->holdings);
    putchar('\n');
}

static void print_matrix(const struct page *page)
{
    const struct inventory *inventory = page->inventory;
    if (page->shared_bytes) {
        struct buffer folder = {0};
        text_add_printable(&folder, view_of(inventory->files[0].path, page->shared_bytes - 1));
        printf("In %s:\n", buffer_string(&folder));
        buffer_release(&folder);
    }
    printf("%s%-*s  Images", paint(page, COLOUR_HEADING), page->name_columns, "File");
    for (size_t i = 0; i < inventory->targets.count; i++)
        printf("  %-*s", page->cell_columns[i], targets_name(&inventory->targets, i).text);
    printf("%s%s\n", inventory->targets.count ? "" : "  Holds", paint(page, COLOUR_PLAIN));
    for (size_t i = 0; i < inventory->file_count; i++)
        print_row(page, &inventory->files[i]);
}

static void print_sizes(const struct page *page, const char *title, const struct holdings *holdings)
{
    if (!holdings->count)
        return;
    printf("\n%s", paint(page, COLOUR_HEADING));
    if (title) {
        format_print_text(stdout, title);
        putchar('\n');
    }
    printf("%-14s %8s %11s %11s%s\n", "Code", "Entries", "Stored", "Unpacked",
           paint(page, COLOUR_PLAIN));
    for (size_t i = 0; i < holdings->count; i++) {
        const struct holding *item = &holdings->items[i];
        printf("%-14s %8" PRIu64 " %11s %11s%s\n", image_arch_text(item->kind, item->arch).text,
               item->entries, format_size(item->stored_bytes).text,
               format_size(item->unpacked_bytes).text,
               item->kind == CODE_OTHER ? "  of an unknown kind" : "");
    }
}

static void print_failure(const struct page *page, const struct inventory_file *file, size_t target,
                          enum verdict verdict)
{
    const struct outcome *outcome = &file->outcomes[target];
    uint64_t count = outcome->images[verdict];
    if (!count)
        return;
    const struct explanation *explanation =
        verdict == VERDICT_NO_BINARY ? &outcome->no_binary : &outcome->jit_failed;
    printf("\n%s%s%s on %s: ", paint(page, COLOUR_BAD), verdict_name(verdict),
           paint(page, COLOUR_PLAIN), targets_name(&page->inventory->targets, target).text);
    format_print_text(stdout, name_of(page, file));
    if (judged_images(outcome) > 1)
        printf(", %" PRIu64 " of %" PRIu64 " images", count, judged_images(outcome));
    printf("\n  %s %s\n", count > 1 ? "One:" : "Why:", buffer_string(&explanation->cause));
    if (explanation->fix.size)
        printf("  Fix: %s\n", buffer_string(&explanation->fix));
}

static void print_notes(const struct inventory *inventory)
{
    bool is_mixed = false, has_jit = false;
    for (size_t i = 0; i < inventory->file_count; i++) {
        for (size_t j = 0; j < inventory->targets.count; j++) {
            const uint64_t *images = inventory->files[i].outcomes[j].images;
            is_mixed |=
                images[VERDICT_NO_BINARY] && (images[VERDICT_SASS] || images[VERDICT_PTX_JIT]);
            has_jit |= images[VERDICT_PTX_JIT] > 0;
        }
    }
    if (is_mixed)
        puts(
            "\nAn image fails only if it is loaded. Some libraries, as NVIDIA's do, keep separate\n"
            "images for each GPU and load the ones that suit; 'jitlens run' shows which.");
    if (has_jit && !inventory->targets.driver_version)
        puts("\nptx_jit assumes a driver that is new enough; --driver VERSION checks that.");
}

void inspect_text_print(const struct inventory *inventory, bool sizes_by_file)
{
    if (!inventory->total.count) {
        puts("No GPU code was found.");
        return;
    }
    struct page page = {.inventory = inventory, .coloured = colour_is_wanted(stdout)};
    measure(&page);
    print_matrix(&page);
    sizes_by_file &= inventory->file_count > 1;
    for (size_t i = 0; sizes_by_file && i < inventory->file_count; i++)
        print_sizes(&page, name_of(&page, &inventory->files[i]), &inventory->files[i].holdings);
    print_sizes(&page, sizes_by_file ? "All files" : NULL, &inventory->total);
    for (size_t i = 0; i < inventory->file_count; i++) {
        for (size_t target = 0; target < inventory->targets.count; target++) {
            print_failure(&page, &inventory->files[i], target, VERDICT_NO_BINARY);
            print_failure(&page, &inventory->files[i], target, VERDICT_JIT_FAILED);
        }
    }
    print_notes(inventory);
}
