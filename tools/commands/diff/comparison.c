#include "tools/commands/diff/comparison.h"

#include "common/cuda/cuda_version.h"
#include "tools/base/keyed_rows.h"
#include "tools/base/sort.h"
#include "tools/cli/screen.h"
#include "tools/cli/terminal.h"
#include "tools/summary/miss_text.h"
#include "tools/summary/summary_json.h"

#include <inttypes.h>

enum {
    NOISE_NS = 10 * 1000 * 1000, /* A change in time counts above this, and above a fifth. */
    NAME_COLUMNS = 38,
    VALUE_COLUMNS = 14
};

static const char *const side_names[SIDE_COUNT] = {"before", "after"};

/* A library by its file name, since two installations differ in their folders; or a compiler. */
struct subject {
    const char *name;
    size_t first_seen;
    struct tally sides[SIDE_COUNT];
};

static const struct measure {
    const char *name;
    size_t offset;
    bool is_time;
} measures[] = {
    {"sass", offsetof(struct tally, verdicts[VERDICT_SASS]), false},
    {"ptx_jit", offsetof(struct tally, verdicts[VERDICT_PTX_JIT]), false},
    {"no_binary", offsetof(struct tally, verdicts[VERDICT_NO_BINARY]), false},
    {"jit_failed", offsetof(struct tally, verdicts[VERDICT_JIT_FAILED]), false},
    {"unknown", offsetof(struct tally, verdicts[VERDICT_UNKNOWN]), false},
    {"failed calls", offsetof(struct tally, failures), false},
    {"hits", offsetof(struct tally, cache[CACHE_HIT]), false},
    {"misses", offsetof(struct tally, cache[CACHE_MISS]), false},
    {"bypasses", offsetof(struct tally, cache[CACHE_BYPASS]), false},
    {"compiling", offsetof(struct tally, compiling_ns), true},
    {"waiting", offsetof(struct tally, waited_ns), true},
    {"remote", offsetof(struct tally, remote_ns), true},
    {"saved", offsetof(struct tally, saved_ns), true},
};

static uint64_t value_of(const struct measure *measure, const struct tally *tally)
{
    return view_integer(view_of(tally, sizeof(*tally)), measure->offset, sizeof(uint64_t));
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static bool differs(const struct measure *measure, const struct tally sides[SIDE_COUNT])
{
    uint64_t before = value_of(measure, &sides[SIDE_BEFORE]);
    uint64_t change = distance(before, value_of(measure, &sides[SIDE_AFTER]));
    return measure->is_time ? change > NOISE_NS && change > before / 5 : change > 0;
}

static bool has_changed(const struct subject *subject)
{
    for (size_t i = 0; i < ARRAY_COUNT(measures); i++)
        if (differs(&measures[i], subject->sides))
            return true;
    return false;
}

static void add_groups(struct keyed_rows *subjects, const struct grouping *grouping, enum side side)
{
    for (const struct group *group = grouping->groups; group < grouping->groups + grouping->count;
         group++) {
        struct buffer name = {0};
        buffer_printf(&name, "%s%s",
                      name_or(group->key.compiler, event_file_name(group->key.owner)),
                      group->key.kind == LOG_LINK ? " links" : "");
        struct subject *subject = keyed_rows_get(subjects, buffer_view(&name), sizeof(*subject));
        if (!subject->first_seen)
            subject->first_seen = subjects->count;
        subject->name = name_from_buffer(&name);
        tally_merge(&subject->sides[side], &group->tally);
    }
}

#define CHANGE_IN(subject, member) \
    distance((subject)->sides[SIDE_BEFORE].member, (subject)->sides[SIDE_AFTER].member)

/* A change in failures comes first, and then the largest in compile time. */
static int compare_subjects(const void *left, const void *right)
{
    const struct subject *a = left, *b = right;
    return SORT_ORDER({CHANGE_IN(b, failures), CHANGE_IN(a, failures)},
                      {CHANGE_IN(b, compiling_ns), CHANGE_IN(a, compiling_ns)},
                      {a->first_seen, b->first_seen});
}

static struct keyed_rows find_changes(const struct summary sides[SIDE_COUNT])
{
    struct keyed_rows table = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        add_groups(&table, &sides[side].by[BY_LIBRARY], side);
        add_groups(&table, &sides[side].by[BY_COMPILER], side);
    }
    struct subject *subjects = table.rows;
    size_t kept = 0;
    for (size_t i = 0; i < table.count; i++)
        if (has_changed(&subjects[i]))
            subjects[kept++] = subjects[i];
    table.count = kept;
    SORT(subjects, kept, compare_subjects);
    return table;
}

static void add_value(struct buffer *out, const char *sign, const struct measure *measure,
                      uint64_t value)
{
    char text[96];
    if (measure->is_time && value)
        snprintf(text, sizeof(text), "%s%s", sign, format_duration(value).text);
    else
        snprintf(text, sizeof(text), "%s%" PRIu64, sign, value);
    buffer_printf(out, "%*s", VALUE_COLUMNS, text);
}

static void print_measure(struct screen *screen, const struct measure *measure,
                          const struct tally sides[SIDE_COUNT])
{
    uint64_t before = value_of(measure, &sides[SIDE_BEFORE]);
    uint64_t after = value_of(measure, &sides[SIDE_AFTER]);
    buffer_printf(&screen->draft, "  %s", measure->name);
    screen_cell(screen, NAME_COLUMNS);
    add_value(&screen->draft, "", measure, before);
    add_value(&screen->draft, "", measure, after);
    if (before != after)
        add_value(&screen->draft, after > before ? "+" : "-", measure, distance(before, after));
    screen_line(screen);
}

static void print_fact(struct screen *screen, const char *label, const char *before,
                       const char *after)
{
    if (before == after)
        return;
    buffer_printf(&screen->draft, "%s -> %s", before ? before : "none", after ? after : "none");
    screen_paragraph(screen, label, 4);
}

static void print_circumstances(struct screen *screen, const struct summary *before,
                                const struct summary *after)
{
    buffer_add_string(&screen->draft, before->command.name);
    screen_paragraph(screen, "Before", 2);
    buffer_add_string(&screen->draft, after->command.name);
    screen_paragraph(screen, "After", 2);
    print_fact(screen, "GPU", before->devices.name, after->devices.name);
    print_fact(screen, "Switches", before->switches.name, after->switches.name);
    if (before->driver_version != after->driver_version && before->driver_version &&
        after->driver_version)
        buffer_printf(&screen->draft, "for CUDA %s -> %s",
                      cuda_version_text((unsigned)before->driver_version).text,
                      cuda_version_text((unsigned)after->driver_version).text);
    screen_paragraph(screen, "Driver", 1);

    const struct grouping *misses = &after->by[BY_MISS];
    for (size_t i = 0; i < misses->count; i++) {
        const char *cause = misses->groups[i].key.reason;
        const struct group *first = summary_next_detail(after, cause, NULL);
        miss_text_add(&screen->draft, misses->groups[i].tally.events, cause,
                      first ? first->key.subject : NULL);
        screen_paragraph(screen, i ? "" : "Missed", 2);
    }
}

static void print_gaps(struct screen *screen, const struct summary sides[SIDE_COUNT])
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (sides[side].truncated_logs)
            buffer_printf(&screen->draft, "%s: a log hit its size cap and lacks later events",
                          side_names[side]);
        screen_paragraph(screen, "Gaps", 1);
        if (sides[side].unfinished)
            buffer_printf(&screen->draft, "%s: a call never finished, and its time is missing",
                          side_names[side]);
        screen_paragraph(screen, "Gaps", 1);
        if (sides[side].run.varies)
            buffer_printf(&screen->draft, "%s: several runs are added up", side_names[side]);
        screen_paragraph(screen, "Merged", 1);
    }
}

static void print_text(const struct summary sides[SIDE_COUNT], const struct keyed_rows *changes)
{
    struct screen screen = {.coloured = colour_is_wanted(stdout)};
    print_circumstances(&screen, &sides[SIDE_BEFORE], &sides[SIDE_AFTER]);
    print_gaps(&screen, sides);
    screen_line(&screen);
    buffer_printf(&screen.draft, "%-*s%*s%*s%*s", NAME_COLUMNS, "Total", VALUE_COLUMNS, "before",
                  VALUE_COLUMNS, "after", VALUE_COLUMNS, "change");
    screen_line(&screen);
    const struct tally totals[SIDE_COUNT] = {sides[SIDE_BEFORE].total, sides[SIDE_AFTER].total};
    for (const struct measure *measure = measures; measure < measures + ARRAY_COUNT(measures);
         measure++)
        if (value_of(measure, &totals[SIDE_BEFORE]) || value_of(measure, &totals[SIDE_AFTER]))
            print_measure(&screen, measure, totals);

    for (size_t i = 0; i < changes->count; i++) {
        const struct subject *subject = (const struct subject *)changes->rows + i;
        buffer_add_string(&screen.draft, subject->name);
        screen_line(&screen);
        for (size_t measure = 0; measure < ARRAY_COUNT(measures); measure++)
            if (differs(&measures[measure], subject->sides))
                print_measure(&screen, &measures[measure], subject->sides);
    }
    screen_print(&screen, stdout);
    if (!changes->count)
        puts("No library or compiler differs.");
}

static void print_json(const struct summary sides[SIDE_COUNT], const struct keyed_rows *changes)
{
    struct record record = json_output_begin("diff");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        record_begin_object(&record, side_names[side]);
        record_string(&record, "run", sides[side].run.name);
        record_string(&record, "command", sides[side].command.name);
        summary_json_add(&record, &sides[side]);
        record_end_object(&record);
    }
    record_begin_array(&record, "changes");
    for (size_t i = 0; i < changes->count; i++) {
        const struct subject *subject = (const struct subject *)changes->rows + i;
        record_begin_object(&record, NULL);
        record_string(&record, "name", subject->name);
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            record_begin_object(&record, side_names[side]);
            summary_json_add_tally(&record, &subject->sides[side]);
            record_end_object(&record);
        }
        record_end_object(&record);
    }
    record_end_array(&record);
    json_output_end(&record);
}

void comparison_print(const struct summary sides[SIDE_COUNT], bool json)
{
    struct keyed_rows changes = find_changes(sides);
    (json ? print_json : print_text)(sides, &changes);
    keyed_rows_release(&changes);
}
