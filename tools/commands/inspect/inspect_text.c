#include "tools/commands/inspect/inspect_text.h"

#include "common/base/text.h"
#include "tools/commands/inspect/cell.h"
#include "tools/files/package.h"

#include <inttypes.h>

enum {
    MIN_CODE_COLUMNS = 14,
    MAX_NAME_COLUMNS = 48 /* A longer name gets a line of its own. */
};

struct page {
    const struct inventory *inventory;
    bool coloured;
    size_t shared_bytes; /* Of the folder or wheel with which every path starts. */
    int name_columns;
    int cell_columns[TARGETS_MAX];
};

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
            widen(&page->cell_columns[j], columns_of(cell_of(file->results[j].images, false).text));
        }
    }
}

static const char *paint(const struct page *page, enum colour colour)
{
    return colour_code(page->coloured, colour);
}

static void print_holdings(const struct holdings *holdings)
{
    struct buffer names = {0};
    holdings_add_names(&names, holdings);
    fputs(buffer_string(&names), stdout);
    buffer_release(&names);
}

static void print_row(const struct page *page, const struct inventory_file *file)
{
    format_print_text(stdout, name_of(page, file));
    int padding = page->name_columns - columns_of(name_of(page, file));
    printf("%s%*s  %6zu", padding < 0 ? "\n" : "", padding < 0 ? page->name_columns : padding, "",
           file->image_count);
    size_t target_count = page->inventory->targets.count;
    for (size_t i = 0; i < target_count; i++) {
        struct cell cell = cell_of(file->results[i].images, false);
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
    int columns = MIN_CODE_COLUMNS;
    for (size_t i = 0; i < holdings->count; i++)
        widen(&columns, columns_of(holding_name(&holdings->items[i]).text));
    printf("%-*s %8s %11s %11s%s\n", columns, "Code", "Entries", "Stored", "Unpacked",
           paint(page, COLOUR_PLAIN));
    for (size_t i = 0; i < holdings->count; i++) {
        const struct holding *item = &holdings->items[i];
        printf("%-*s %8" PRIu64 " %11s %11s%s\n", columns, holding_name(item).text, item->entries,
               format_size(item->stored_bytes).text, format_size(item->unpacked_bytes).text,
               item->kind == CODE_OTHER ? "  of an unknown kind" : "");
    }
}

/* The test of the path spares most files the search for their package. */
static bool is_of_nvidia(const char *path)
{
    return strstr(path, "nvidia") &&
           view_starts_with(view_of_string(package_of_file(path).name), view_of_string("nvidia-"));
}

static void print_failure(const struct page *page, const struct inventory_file *file, size_t target,
                          enum verdict verdict)
{
    const struct target_result *result = &file->results[target];
    uint64_t count = result->images[verdict];
    if (!count)
        return;
    const struct explanation *explanation = &result->explanations[verdict];
    printf("\n%s%s%s on %s: ", paint(page, COLOUR_BAD), verdict_name(verdict),
           paint(page, COLOUR_PLAIN), targets_name(&page->inventory->targets, target).text);
    format_print_text(stdout, name_of(page, file));
    uint64_t judged = cell_of(result->images, false).images;
    if (judged > 1)
        printf(", %" PRIu64 " of %" PRIu64 " images", count, judged);
    printf("\n  %s %s\n", count > 1 ? "One:" : "Why:", buffer_string(&explanation->cause));
    if (is_of_nvidia(file->path))
        puts("  Fix: only NVIDIA can rebuild it. If a program fails on it, install a release of "
             "this\n"
             "       package that supports the GPU and its driver.");
    else if (explanation->fix.size)
        printf("  Fix: %s\n", buffer_string(&explanation->fix));
}

static void print_notes(const struct inventory *inventory)
{
    bool is_mixed = false, has_jit = false;
    for (size_t i = 0; i < inventory->file_count; i++) {
        for (size_t j = 0; j < inventory->targets.count; j++) {
            const uint64_t *images = inventory->files[i].results[j].images;
            is_mixed |=
                images[VERDICT_NO_BINARY] && (images[VERDICT_SASS] || images[VERDICT_PTX_JIT]);
            has_jit |= images[VERDICT_PTX_JIT] && !inventory->targets.amd_targets[j];
        }
    }
    if (is_mixed)
        puts(
            "\nAn image fails only if it is loaded. Some libraries, as NVIDIA's do, keep separate\n"
            "images for each GPU and load the ones that suit; 'jitlens run' shows which.");
    if (has_jit && !inventory->targets.driver_version)
        puts("\nThe verdicts assume a driver that is new enough; --driver VERSION checks that.");
    if (targets_have_amd(&inventory->targets))
        puts("\nOn an AMD GPU, sass means a code object and ptx_jit SPIR-V. These verdicts follow "
             "the\n"
             "source of HIP's runtime, and were not checked on a GPU.");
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
            print_failure(&page, &inventory->files[i], target, VERDICT_UNKNOWN);
        }
    }
    print_notes(inventory);
}
