#include "tools/commands/inspect/overview.h"

#include "tools/base/keyed_rows.h"
#include "tools/base/names.h"
#include "tools/base/sort.h"
#include "tools/cli/screen.h"
#include "tools/commands/inspect/cell.h"
#include "tools/files/package.h"

#include <sys/param.h>

enum {
    MAX_ROWS = 13,
    MAX_NAME_COLUMNS = 30,
    WHY_LINES = 2
};

struct group {
    const char *name;
    uint64_t files, stored_bytes;
    uint64_t images[TARGETS_MAX][VERDICT_COUNT];
    struct holdings holdings;
    /* The file and target with the worst verdict. */
    unsigned gravity;
    const struct inventory_file *worst_file;
    size_t worst_target;
};

struct table {
    const struct targets *targets;
    struct screen screen;
    size_t name_columns, cell_columns[TARGETS_MAX];
};

static void add_file(struct group *group, const struct inventory_file *file, size_t target_count)
{
    group->files++;
    holdings_merge(&group->holdings, &file->holdings);
    for (size_t i = 0; i < file->holdings.count; i++)
        group->stored_bytes += file->holdings.items[i].stored_bytes;
    for (size_t i = 0; i < target_count; i++) {
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            group->images[i][verdict] += file->results[i].images[verdict];
        unsigned gravity = cell_of(file->results[i].images, true).gravity;
        if (gravity > group->gravity) {
            group->gravity = gravity;
            group->worst_file = file;
            group->worst_target = i;
        }
    }
}

static void add_group(struct group *sum, const struct group *group, size_t target_count)
{
    sum->files += group->files;
    sum->stored_bytes += group->stored_bytes;
    holdings_merge(&sum->holdings, &group->holdings);
    for (size_t i = 0; i < target_count; i++)
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            sum->images[i][verdict] += group->images[i][verdict];
}

/* The worst come first, and among equals the largest. */
static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = SORT_ORDER({b->gravity, a->gravity}, {b->stored_bytes, a->stored_bytes});
    return order ? order : strcmp(a->name, b->name);
}

static bool is_one_package(const struct inventory *inventory)
{
    const char *first = package_group_of(inventory->files[0].path);
    for (size_t i = 1; i < inventory->file_count; i++)
        if (package_group_of(inventory->files[i].path) != first)
            return false;
    return true;
}

static struct keyed_rows make_groups(const struct inventory *inventory, bool by_file)
{
    struct keyed_rows groups = {0};
    for (size_t i = 0; i < inventory->file_count; i++) {
        const struct inventory_file *file = &inventory->files[i];
        if (!file->image_count)
            continue;
        const char *key = by_file ? file->path : package_group_of(file->path);
        struct group *group = keyed_rows_get(&groups, view_of_string(key), sizeof(*group));
        group->name = by_file ? basename(key) : key;
        add_file(group, file, inventory->targets.count);
    }
    SORT((struct group *)groups.rows, groups.count, compare_groups);
    return groups;
}

static struct cell cell_at(const struct table *table, const struct group *row, size_t target)
{
    return cell_of(row->images[target], table->targets->count > 1);
}

static void measure(struct table *table, const struct group *row)
{
    table->name_columns = MAX(table->name_columns, MIN(strlen(row->name), MAX_NAME_COLUMNS));
    /* The last column is not padded. */
    for (size_t i = 0; i + 1 < table->targets->count; i++) {
        size_t columns =
            MAX(strlen(cell_at(table, row, i).text), strlen(targets_name(table->targets, i).text));
        table->cell_columns[i] = MAX(table->cell_columns[i], columns);
    }
}

static void add_cell(struct table *table, size_t target, enum colour colour, const char *text)
{
    struct screen *screen = &table->screen;
    buffer_printf(&screen->text, "  %s%-*s%s", colour_code(screen->coloured, colour),
                  (int)table->cell_columns[target], text,
                  colour_code(screen->coloured, COLOUR_PLAIN));
}

static void add_heading(struct table *table, const char *title)
{
    struct screen *screen = &table->screen;
    buffer_add_string(&screen->draft, title);
    screen_cell(screen, table->name_columns);
    buffer_add_string(&screen->text, "  Files   GPU code");
    for (size_t i = 0; i < table->targets->count; i++)
        add_cell(table, i, COLOUR_HEADING, targets_name(table->targets, i).text);
    buffer_add_string(&screen->draft, table->targets->count ? "" : "  Holds");
    screen_line(screen);
}

static void add_row(struct table *table, const struct group *row)
{
    struct screen *screen = &table->screen;
    buffer_add_string(&screen->draft, row->name);
    screen_cell(screen, table->name_columns);
    buffer_printf(&screen->text, " %6zu %10s", (size_t)row->files,
                  format_size(row->stored_bytes).text);
    for (size_t i = 0; i < table->targets->count; i++) {
        struct cell cell = cell_at(table, row, i);
        add_cell(table, i, cell.colour, cell.text);
    }
    if (!table->targets->count) {
        holdings_add_names(&screen->draft, &row->holdings);
        size_t room = SCREEN_COLUMNS - table->name_columns - strlen("  Files   GPU code");
        screen_cell(screen, MIN(room, screen->draft.size));
    }
    screen_line(screen);
}

static void add_worst(struct table *table, const struct group *group)
{
    struct screen *screen = &table->screen;
    const struct target_result *result = &group->worst_file->results[group->worst_target];
    enum verdict verdict = cell_of(result->images, true).worst;
    if (verdict == VERDICT_SASS || verdict == VERDICT_PTX_JIT)
        return;
    buffer_printf(&screen->draft, "%s on %s in %s", verdict_name(verdict),
                  targets_name(table->targets, group->worst_target).text,
                  basename(group->worst_file->path));
    screen_coloured_paragraph(screen, COLOUR_BAD, "Example", 1);
    buffer_add(&screen->draft, buffer_view(&result->explanations[verdict].cause));
    screen_paragraph(screen, "Why", WHY_LINES);
    buffer_add_string(&screen->draft,
                      "An image fails only if it is loaded, and libraries may keep one for each "
                      "GPU. 'jitlens run' shows which images a program loads.");
    screen_paragraph(screen, "Note", 2);
}

void overview_print(const struct inventory *inventory)
{
    bool by_file = is_one_package(inventory);
    struct keyed_rows rows = make_groups(inventory, by_file);
    struct group *groups = rows.rows;
    struct table table = {.targets = &inventory->targets,
                          .screen.coloured = colour_is_wanted(stdout),
                          .name_columns = strlen("Package")};
    size_t shown = rows.count <= MAX_ROWS + 1 ? rows.count : MAX_ROWS;
    struct format_text more = format_count(rows.count - shown, "more", "more");
    struct group rest = {.name = more.text}, total = {.name = "Total"};
    for (size_t i = 0; i < rows.count; i++) {
        add_group(&total, &groups[i], inventory->targets.count);
        if (i >= shown)
            add_group(&rest, &groups[i], inventory->targets.count);
        measure(&table, i < shown ? &groups[i] : &rest);
    }
    measure(&table, &total);

    add_heading(&table, by_file ? "File" : "Package");
    for (size_t i = 0; i < shown; i++)
        add_row(&table, &groups[i]);
    if (rest.files)
        add_row(&table, &rest);
    add_row(&table, &total);
    screen_line(&table.screen);
    if (shown && groups->worst_file)
        add_worst(&table, groups);
    buffer_add_string(&table.screen.draft, "--all lists every file, and each failure's fix.");
    screen_paragraph(&table.screen, "More", 1);
    screen_print(&table.screen, stdout);

    for (size_t i = 0; i < rows.count; i++)
        free(groups[i].holdings.items);
    free(rest.holdings.items);
    free(total.holdings.items);
    keyed_rows_release(&rows);
}
