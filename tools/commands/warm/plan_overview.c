#include "tools/commands/warm/plan_overview.h"

#include "tools/base/keyed_rows.h"
#include "tools/base/sort.h"
#include "tools/cli/screen.h"
#include "tools/files/package.h"

enum {
    MAX_ROWS = 12,
    NAME_COLUMNS = 40
};

struct group {
    const char *name;
    size_t tasks[TASK_STATE_COUNT];
    uint64_t waiting_bytes;
};

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = SORT_ORDER({b->tasks[TASK_FAILED], a->tasks[TASK_FAILED]},
                           {b->waiting_bytes, a->waiting_bytes});
    return order ? order : strcmp(a->name, b->name);
}

static struct keyed_rows make_groups(const struct task_list *list, bool by_file)
{
    struct keyed_rows groups = {0}, packages = {0};
    for (const struct task *task = list->tasks; task < list->tasks + list->count; task++) {
        const char **package =
            keyed_rows_get(&packages, view_of_string(task->label), sizeof(*package));
        if (!*package)
            *package = by_file ? task->label : package_group_of(task->label);
        struct group *group = keyed_rows_get(&groups, view_of_string(*package), sizeof(*group));
        group->name = by_file ? basename(*package) : *package;
        group->tasks[task->outcome.state]++;
        if (task->outcome.state == TASK_WAITING)
            group->waiting_bytes += task->size_bytes;
    }
    keyed_rows_release(&packages);
    SORT((struct group *)groups.rows, groups.count, compare_groups);
    return groups;
}

static void add_row(struct screen *screen, const struct group *row)
{
    buffer_add_string(&screen->draft, row->name);
    screen_cell(screen, NAME_COLUMNS);
    buffer_printf(&screen->draft, " %7zu %11s %7zu %7zu", row->tasks[TASK_WAITING],
                  format_size(row->waiting_bytes).text, row->tasks[TASK_CACHED],
                  row->tasks[TASK_FAILED]);
    screen_line(screen);
}

static void add_first_failure(struct screen *screen, const struct task_list *list)
{
    for (const struct task *task = list->tasks; task < list->tasks + list->count; task++) {
        if (task->outcome.state == TASK_FAILED) {
            buffer_printf(&screen->draft, "%s: %s", basename(task->label), task->outcome.cause);
            screen_paragraph(screen, "Failed", 2);
            return;
        }
    }
}

void plan_overview_print(const struct task_list *list)
{
    struct keyed_rows rows = make_groups(list, false);
    bool by_file = rows.count == 1;
    if (by_file) {
        keyed_rows_release(&rows);
        rows = make_groups(list, true);
    }
    const struct group *groups = rows.rows;
    size_t shown = rows.count <= MAX_ROWS + 1 ? rows.count : MAX_ROWS;
    struct screen screen = {.coloured = colour_is_wanted(stdout)};
    buffer_printf(&screen.draft, "%-*s %7s %11s %7s %7s", NAME_COLUMNS,
                  by_file ? "File" : "Package", "To do", "PTX", "Cached", "Failed");
    screen_line(&screen);
    for (size_t i = 0; i < shown; i++)
        add_row(&screen, &groups[i]);

    struct format_text more = format_count(rows.count - shown, "more", "more");
    struct group rest = {.name = more.text};
    for (size_t i = shown; i < rows.count; i++) {
        rest.waiting_bytes += groups[i].waiting_bytes;
        for (enum task_state state = 0; state < TASK_STATE_COUNT; state++)
            rest.tasks[state] += groups[i].tasks[state];
    }
    if (shown < rows.count)
        add_row(&screen, &rest);
    screen_line(&screen);
    add_first_failure(&screen, list);
    buffer_add_string(&screen.draft, "--all lists every compile.");
    screen_paragraph(&screen, "More", 1);
    screen_print(&screen, stdout);
    keyed_rows_release(&rows);
}
