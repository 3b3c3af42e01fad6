#include "tools/commands/inspect/kernel_list.h"

#include "common/base/array.h"
#include "common/base/intern.h"
#include "common/base/text.h"
#include "tools/cli/terminal.h"
#include "tools/commands/inspect/kernels.h"
#include "tools/symbols/demangle.h"

#include <stdlib.h>

struct kernel_list {
    struct intern names;
    uint64_t *builds; /* The high half is a name's number, the low half a holding's index. */
    size_t build_count;
};

static void add_builds(struct kernel_list *list, struct view names, size_t holding)
{
    for (struct view name; text_next_field(&names, 0, &name);) {
        uint64_t number = intern_add(&list->names, name);
        *ARRAY_PUSH(list->builds, list->build_count) = number << 32 | holding;
    }
}

static int compare_builds(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void print_name(const char *name)
{
    struct buffer readable = {0};
    demangle(name, &readable);
    fputs("  ", stdout);
    format_print_text(stdout, buffer_string(&readable));
    buffer_release(&readable);
}

static void print_builds(struct kernel_list *list, const struct holdings *holdings)
{
    qsort(list->builds, list->build_count, sizeof(*list->builds), compare_builds);
    for (size_t i = 0; i < list->build_count; i++) {
        uint64_t build = list->builds[i];
        uint64_t previous = i ? list->builds[i - 1] : 0;
        bool is_first = build >> 32 != previous >> 32;
        const struct holding *holding = &holdings->items[(uint32_t)build];
        if (is_first)
            print_name(intern_text(&list->names, (uint32_t)(build >> 32)));
        if (build != previous)
            printf("%s%s", is_first ? "  [" : " ", holding_name(holding).text);
        if (i + 1 == list->build_count || list->builds[i + 1] >> 32 != build >> 32)
            puts("]");
    }
}

void kernel_list_print(struct scan_command *command, const struct scan_file *file,
                       const struct holdings *holdings)
{
    struct kernel_list list = {0};
    struct buffer names = {0};
    for (size_t i = 0; i < file->image_count; i++) {
        const struct scan_image *image = &file->images[i];
        for (size_t j = 0; j < image->image.entry_count; j++) {
            const struct image_entry *entry = &image->image.entries[j];
            kernels_of_entry(command, file, image, entry, &names);
            add_builds(&list, buffer_view(&names), holdings_find(holdings, entry));
        }
    }

    if (list.build_count) {
        progress_clear(&command->progress);
        format_print_text(stdout, file->path);
        printf(": %s\n", format_count(list.names.count, "kernel", "kernels").text);
        print_builds(&list, holdings);
        putchar('\n');
    }
    buffer_release(&names);
    intern_release(&list.names);
    free(list.builds);
}
