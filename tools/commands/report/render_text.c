/* The report as one screen of text. */
#include "common/base/array.h"
#include "common/cuda/cuda_version.h"
#include "tools/cli/terminal.h"
#include "tools/commands/report/more_command.h"
#include "tools/commands/report/render_findings.h"
#include "tools/logs/origin.h"
#include "tools/summary/miss_text.h"
#include "tools/symbols/demangle.h"

#include <inttypes.h>

enum {
    FINDINGS_SHOWN = 3,
    SNAPSHOTS_SHOWN = 2,
    VALUE_MAX_BYTES = 100, /* A longer setting is left to --findings. */
    NOTABLE_NS = 500 * 1000 * 1000
};

/* One attempt at the layout. */
struct page {
    const struct summary *summary;
    const struct findings *findings;
    const struct report_request *request;

    struct screen screen;
    struct buffer *draft;
    size_t rows[GROUPING_COUNT]; /* How many groups of each list to show. */
    size_t finding_rows;
    bool is_terse;       /* The details of the cache are left out, to save lines. */
    bool points_further; /* It names another command that shows what it left out. */
};

static const enum verdict verdict_order[] = {VERDICT_SASS, VERDICT_PTX_JIT, VERDICT_NO_BINARY,
                                             VERDICT_JIT_FAILED, VERDICT_UNKNOWN};

/* Continues a list in the draft. */
static struct buffer *next_item(struct page *page)
{
    if (page->draft->size)
        buffer_add_string(page->draft, ", ");
    return page->draft;
}

static void add_count(struct buffer *draft, uint64_t count, const char *one, const char *many)
{
    buffer_printf(draft, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static void list_count(struct page *page, uint64_t count, const char *one, const char *many)
{
    if (count)
        add_count(next_item(page), count, one, many);
}

static void list_time(struct page *page, uint64_t clock_ns, uint64_t summed_ns, const char *what)
{
    buffer_printf(next_item(page), "%s %s", clock_ns ? format_duration(clock_ns).text : "0 s",
                  what);
    if (clock_time_overlaps(clock_ns, summed_ns))
        buffer_printf(page->draft, " (%s summed over parallel work)",
                      format_duration(summed_ns).text);
}

static void print_time(struct page *page)
{
    const struct clock_time *time = &page->summary->time;
    const struct tally *total = &page->summary->total;
    if (time->wall_ns)
        buffer_printf(page->draft, "%s in all", format_duration(time->wall_ns).text);
    list_time(page, time->compiling_ns, total->compiling_ns, "spent compiling");
    if (time->waited_ns)
        list_time(page, time->waited_ns, 0, "waiting for others to compile");
    if (time->remote_ns)
        list_time(page, time->remote_ns, 0, "on the remote");
    if (time->snapshot_ns > time->wall_ns / 100)
        list_time(page, time->snapshot_ns, 0, "restoring and saving the snapshot");
    if (page->findings->has_unseen_work)
        buffer_add_string(page->draft, "; not all compiling could be timed");
    screen_paragraph(&page->screen, "Time", 3);
}

static void print_program(struct page *page)
{
    const struct summary *summary = page->summary;
    if (summary->processes > 1) {
        buffer_printf(page->draft, "%" PRIu64 " processes%s", summary->processes,
                      summary->run.varies ? " of several runs" : "");
        list_count(page, summary->rank_count, "rank", "ranks");
        if (summary->hosts.count > 1)
            buffer_printf(page->draft, " on %zu hosts", summary->hosts.count);
        buffer_add_string(page->draft, ": ");
    }
    if (summary->command.varies)
        buffer_add_string(page->draft, "first ");
    buffer_add_string(page->draft, name_or(summary->command.name, "(unknown)"));
    screen_paragraph(&page->screen, "Program", 1);
    if (!page->request->may_lack_logs && summary->time.start_us)
        buffer_add_string(page->draft, format_date(summary->time.start_us).text);
    screen_paragraph(&page->screen, "Started", 1);
    print_time(page);

    buffer_add_string(page->draft, name_or(summary->devices.name, ""));
    if (summary->devices.varies)
        buffer_add_string(page->draft, " and others");
    if (summary->driver_version)
        buffer_printf(next_item(page), "driver for CUDA %s",
                      cuda_version_text((unsigned)summary->driver_version).text);
    if (summary->driver_version_varies)
        buffer_add_string(page->draft, " and others");
    screen_paragraph(&page->screen, "GPU", 2);

    buffer_add_string(page->draft, name_or(summary->switches.name, ""));
    if (summary->switches.varies)
        buffer_add_string(page->draft, " (not the same in every process)");
    screen_paragraph(&page->screen, "Switches", 2);
}

static void print_filtering(struct page *page)
{
    const struct summary *summary = page->summary;
    if (summary->filtered_processes)
        buffer_printf(page->draft, "only %" PRIu64 " of %" PRIu64 " processes count",
                      summary->processes, summary->processes + summary->filtered_processes);
    if (summary->filtered_out)
        buffer_printf(next_item(page), "only %" PRIu64 " of %" PRIu64 " events count",
                      summary->total.events, summary->total.events + summary->filtered_out);
    screen_paragraph(&page->screen, "Filtered", 2);
}

static uint64_t median_elapsed_ns(const struct summary *summary)
{
    return summary->workers[(summary->worker_count - 1) / 2].tally.elapsed_ns / 2 +
           summary->workers[summary->worker_count / 2].tally.elapsed_ns / 2;
}

static void print_workers(struct page *page)
{
    const struct summary *summary = page->summary;
    size_t with_own_log = 0;
    for (size_t i = 0; i < summary->worker_count; i++)
        with_own_log += summary->workers[i].processes > 0;
    if (with_own_log < 2)
        return;
    const struct worker *slowest = &summary->workers[0];
    if (slowest->heading.has_rank)
        buffer_printf(page->draft, "rank %" PRIu64, slowest->heading.rank);
    else
        buffer_printf(page->draft, "pid %" PRIu64, slowest->heading.pid);
    if (slowest->heading.host)
        buffer_printf(page->draft, " on %s", name_or(slowest->heading.host, ""));
    buffer_printf(page->draft, ": %s in loads and compiles; median %s",
                  format_duration(slowest->tally.elapsed_ns).text,
                  format_duration(median_elapsed_ns(summary)).text);
    screen_paragraph(&page->screen, "Slowest", 2);
}

static int column_width(const struct page *page, enum verdict verdict)
{
    uint64_t total = page->summary->total.verdicts[verdict];
    if (verdict == VERDICT_UNKNOWN && !total)
        return 0;
    int digits = snprintf(NULL, 0, "%" PRIu64, total);
    int letters = (int)strlen(verdict_name(verdict));
    return 2 + (digits > letters ? digits : letters);
}

/* The draft names the row. A NULL tally gives the headings. */
static void print_table_row(struct page *page, const struct tally *tally)
{
    const int time_width = 13;
    int name_width = SCREEN_COLUMNS - time_width;
    for (size_t i = 0; i < ARRAY_COUNT(verdict_order); i++)
        name_width -= column_width(page, verdict_order[i]);
    screen_cell(&page->screen, (size_t)name_width);

    for (size_t i = 0; i < ARRAY_COUNT(verdict_order); i++) {
        enum verdict verdict = verdict_order[i];
        int width = column_width(page, verdict);
        if (width && tally && tally->verdicts[verdict])
            buffer_printf(page->draft, "%*" PRIu64, width, tally->verdicts[verdict]);
        else if (width)
            buffer_printf(page->draft, "%*s", width, tally ? "-" : verdict_name(verdict));
    }
    if (tally && tally->compiling_ns)
        buffer_printf(page->draft, "%*s", time_width, format_duration(tally->compiling_ns).text);
    else
        buffer_printf(page->draft, "%*s", time_width, tally ? "-" : "compiling");
    screen_line(&page->screen);
}

static void print_libraries(struct page *page)
{
    const struct grouping *libraries = &page->summary->by[BY_ORIGIN];
    if (!libraries->count)
        return;
    screen_line(&page->screen);
    buffer_add_string(page->draft, "Loads by origin");
    print_table_row(page, NULL);

    size_t shown = page->rows[BY_ORIGIN];
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(page->draft, "  %s", libraries->groups[i].key.origin);
        print_table_row(page, &libraries->groups[i].tally);
    }
    if (shown == libraries->count)
        return;
    struct tally rest = {0};
    for (size_t i = shown; i < libraries->count; i++)
        tally_merge(&rest, &libraries->groups[i].tally);
    buffer_printf(page->draft, "  and %zu more", libraries->count - shown);
    print_table_row(page, &rest);
}

static void describe_compiler(struct page *page, const struct group *group)
{
    bool is_link = group->key.kind == LOG_LINK;
    add_count(page->draft, group->tally.events, is_link ? "link" : "compile",
              is_link ? "links" : "compiles");
    if (group->key.compiler)
        buffer_printf(page->draft, " with %s", name_or(group->key.compiler, ""));
    if (group->tally.compiling_ns)
        buffer_printf(page->draft, " in %s%s", format_duration(group->tally.compiling_ns).text,
                      group->tally.compiling_ns > page->summary->time.compiling_ns ? " summed"
                                                                                   : "");
    if (group->tally.steps_ns)
        buffer_printf(next_item(page), "%s within nvcc",
                      format_duration(group->tally.steps_ns).text);
    list_count(page, group->tally.failures, "failed", "failed");
    list_count(page, group->tally.cache[CACHE_HIT], "hit", "hits");
    list_count(page, group->tally.cache[CACHE_MISS], "miss", "misses");
    list_count(page, group->tally.cache[CACHE_BYPASS], "bypass", "bypasses");
    if (group->tally.saved_ns)
        buffer_printf(next_item(page), "%s saved", format_duration(group->tally.saved_ns).text);
}

static void describe_miss(struct page *page, const struct group *group)
{
    const char *cause = name_or(group->key.reason, "");
    if (summary_count_variants(page->summary, group->key.reason) == group->tally.events) {
        miss_text_add(page->draft, group->tally.events, cause, "variants within this run");
        return;
    }
    const struct group *first = summary_next_detail(page->summary, group->key.reason, NULL);
    miss_text_add(page->draft, group->tally.events, cause,
                  first ? name_or(first->key.subject, "") : NULL);
    if (first && first->tally.events < group->tally.events)
        buffer_printf(page->draft, " (%" PRIu64 " of them)", first->tally.events);
}

static void describe_static_nvrtc(struct page *page, const struct group *group)
{
    buffer_printf(
        page->draft,
        "%s seems to carry a static NVRTC, whose compiles jitlens can neither see nor cache",
        origin_of_library(group->key.owner).title);
}

static void describe_reason(struct page *page, const struct group *group)
{
    const char *cause = event_reason_cause(group->key.reason);
    buffer_printf(page->draft, "%" PRIu64 " %s", group->tally.events,
                  name_or(group->key.reason, "without a reason"));
    if (cause)
        buffer_printf(page->draft, ": %s", cause);
}

static void describe_contradiction(struct page *page, const struct group *group)
{
    add_count(page->draft, group->tally.events, "load", "loads");
    buffer_printf(page->draft, " predicted as %s, but the driver %s%s: %s",
                  verdict_name(group->key.predicted),
                  group->key.verdict == VERDICT_UNKNOWN ? "accepted the image" : "gave ",
                  group->key.verdict == VERDICT_UNKNOWN ? "" : verdict_name(group->key.verdict),
                  origin_of_library(group->key.owner).title);
}

/* Ends the first paragraph of a failure, and drafts the last. */
static void describe_load_failure(struct page *page, const struct group_key *key)
{
    const char *cause = event_reason_cause(key->reason);
    buffer_printf(page->draft, "%s: %s", key->error,
                  cause ? cause : name_or(key->reason, "no cause recorded"));
    if (!key->holds || key->verdict == VERDICT_UNKNOWN)
        return;
    screen_paragraph(&page->screen, "", 2);
    if (key->device)
        buffer_printf(page->draft, "the GPU %s %s; ",
                      key->verdict == VERDICT_NO_BINARY ? "needs code for" : "is",
                      name_or(key->device, ""));
    buffer_printf(page->draft, "the image holds %s", name_or(key->holds, ""));
}

/* Only these reasons explain a failed compile. The others say why it was not cached. */
static const char *compile_failure_cause(const char *name)
{
    enum reason reason = reason_from_name(name_or(name, ""));
    bool explains = reason == REASON_COMPILE_FAILED || reason == REASON_UNREADABLE_FILE ||
                    reason == REASON_LINK_REPLAY_FAILED;
    return explains ? reason_cause(reason) : NULL;
}

static void print_failure(struct page *page, const struct group *group)
{
    const struct group_key *key = &group->key;
    bool is_load = key->kind == LOG_LOAD;
    if (group->tally.events > 1)
        buffer_printf(page->draft, "%" PRIu64 " x ", group->tally.events);
    bool has_verdict = is_load && key->verdict != VERDICT_UNKNOWN;
    buffer_printf(page->draft, "%s in %s",
                  has_verdict ? verdict_name(key->verdict) : log_kind_names[key->kind],
                  key->origin);
    if (key->file)
        buffer_printf(page->draft, ", file %s", event_file_name(key->file));
    const char *subject = key->kind == LOG_LINK ? "first input" : "program";
    if (key->subject)
        buffer_printf(page->draft, ", %s %s", is_load ? "kernel" : subject,
                      name_or(demangle_name(key->subject), ""));
    screen_coloured_paragraph(&page->screen, COLOUR_BAD, "Failed", 2);

    if (is_load) {
        describe_load_failure(page, key);
    } else {
        const char *cause = compile_failure_cause(key->reason);
        buffer_printf(page->draft, "%s from %s%s%s", key->error,
                      name_or(key->compiler, "the compiler"), cause ? ": " : "",
                      cause ? cause : "");
    }
    screen_paragraph(&page->screen, "", 2);
}

static void print_left_out(struct page *page, enum grouping_name list, const char *label)
{
    size_t left_out = page->summary->by[list].count - page->rows[list];
    if (!left_out)
        return;
    buffer_printf(page->draft, "%s%zu %s left out; see %s --json", page->rows[list] ? "and " : "",
                  left_out, left_out == 1 ? "row" : "rows", more_command_name(page->request));
    page->points_further = true;
    screen_paragraph(&page->screen, page->rows[list] ? "" : label, 1);
}

static void print_list(struct page *page, enum grouping_name list, const char *label,
                       void (*describe)(struct page *, const struct group *))
{
    for (size_t i = 0; i < page->rows[list]; i++) {
        describe(page, &page->summary->by[list].groups[i]);
        screen_paragraph(&page->screen, i ? "" : label, 2);
    }
    print_left_out(page, list, label);
}

static void print_cache_details(struct page *page)
{
    const struct summary *summary = page->summary;
    print_list(page, BY_MISS, "Missed", describe_miss);
    print_list(page, BY_BYPASS, "Bypassed", describe_reason);
    print_list(page, BY_STORE_FAULT, "Store", describe_reason);

    const uint64_t *jit = summary->driver_jit;
    list_count(page, jit[DRIVER_JIT_COMPILED], "really compiled", "really compiled");
    list_count(page, jit[DRIVER_JIT_CACHED], "from its own cache", "from its own cache");
    list_count(page, jit[DRIVER_JIT_UNKNOWN], "not seen either way", "not seen either way");
    if (summary->maybe_compiling_ns)
        buffer_printf(page->draft, " (%s that may have been compiling)",
                      format_duration(summary->maybe_compiling_ns).text);
    screen_paragraph(&page->screen, "Driver", 2);
}

static void print_snapshots(struct screen *screen, const struct snapshot_totals *totals)
{
    for (size_t i = 0; i < totals->count && i < SNAPSHOTS_SHOWN; i++) {
        snapshot_total_describe(&totals->items[i], &screen->draft);
        screen_paragraph(screen, snapshot_total_label(&totals->items[i]), 2);
        snapshot_total_describe_failure(&totals->items[i], &screen->draft);
        screen_paragraph(screen, "", 3);
    }
    if (totals->count > SNAPSHOTS_SHOWN)
        buffer_printf(&screen->draft, "and %zu more; see --json", totals->count - SNAPSHOTS_SHOWN);
    screen_paragraph(screen, "", 1);
}

static void print_totals(struct page *page)
{
    const struct tally *total = &page->summary->total;
    const uint64_t *cache = total->cache;
    screen_line(&page->screen);
    if (!page->is_terse)
        print_list(page, BY_COMPILER, "Compiled", describe_compiler);

    add_count(next_item(page), cache[CACHE_HIT], "hit", "hits");
    add_count(next_item(page), cache[CACHE_MISS], "miss", "misses");
    add_count(next_item(page), cache[CACHE_BYPASS], "bypass", "bypasses");
    if (total->saved_ns)
        buffer_printf(page->draft, "; %s of compiler time saved",
                      format_duration(total->saved_ns).text);
    if (total->saved_ns && total->repeats && !page->is_terse)
        buffer_printf(page->draft, ", not counting %s",
                      format_count(total->repeats, "repeat", "repeats").text);
    if (page->is_terse)
        buffer_printf(page->draft, "; details left out, see %s --json",
                      more_command_name(page->request));
    page->points_further |= page->is_terse;
    screen_paragraph(&page->screen, "Cache", 2);
    if (!page->is_terse)
        print_cache_details(page);
    print_snapshots(&page->screen, &page->summary->snapshots);
    if (!page->is_terse)
        print_workers(page);
}

/* What the report could not see. */
static void print_doubts(struct page *page)
{
    const struct summary *summary = page->summary;
    print_list(page, BY_CONTRADICTION, "Overruled", describe_contradiction);
    print_list(page, BY_STATIC_NVRTC, "Unseen", describe_static_nvrtc);

    for (size_t i = 0; i < ARRAY_COUNT(verdict_order); i++) {
        const char *name = verdict_name(verdict_order[i]);
        list_count(page, summary->only_predicted[verdict_order[i]], name, name);
    }
    if (page->draft->size)
        buffer_add_string(page->draft, ": only predicted, not confirmed by the driver");
    screen_paragraph(&page->screen, "Unproven", 2);

    list_count(page, summary->unfinished, "call never finished", "calls never finished");
    list_count(page, summary->truncated_logs, "log hit its size cap and lacks later events",
               "logs hit their size cap and lack later events");
    list_count(page, summary->problems.count, "problem in reading the logs",
               "problems in reading the logs");
    list_count(page, summary->unscanned_libraries, "library not searched for a static NVRTC",
               "libraries not searched for a static NVRTC");
    screen_paragraph(&page->screen, "Gaps", 2);
}

static bool is_notable(const struct finding *finding)
{
    return !finding->cost_ns || finding->cost_ns >= NOTABLE_NS ||
           finding->severity != SEVERITY_SLOW;
}

/* Its index among the remedy's lines; 0 if there is none. */
static size_t first_value_that_fits(const struct finding_lines *remedy)
{
    for (size_t i = 1; i < remedy->count; i++)
        if (strlen(remedy->lines[i]) <= VALUE_MAX_BYTES)
            return i;
    return 0;
}

/* Gives whether it showed the whole remedy, or its first alternative. */
static bool print_finding(struct page *page, const struct finding *finding)
{
    const struct finding_lines *remedy = &finding->remedy;
    size_t value = first_value_that_fits(remedy);
    findings_print_title(&page->screen, finding, 2);
    buffer_add_string(page->draft, remedy->count ? remedy->lines[0] : "");
    if (remedy->count > 1 && !value)
        buffer_add_string(page->draft, " see More.");
    screen_coloured_paragraph(&page->screen, COLOUR_GOOD, "Fix", 4);
    if (value) {
        buffer_add_string(page->draft, remedy->lines[value]);
        screen_verbatim(&page->screen, "");
    }
    return remedy->count < 2 || value == 1;
}

static void print_findings(struct page *page)
{
    const struct findings *findings = page->findings;
    size_t notable = 0;
    bool all_whole = true;
    for (size_t i = 0; i < findings->count; i++) {
        if (!is_notable(&findings->items[i]) || notable++ >= page->finding_rows)
            continue;
        if (notable == 1)
            screen_line(&page->screen);
        all_whole &= print_finding(page, &findings->items[i]);
    }
    if (notable <= page->finding_rows && all_whole)
        return;
    buffer_printf(page->draft, "%s --findings shows %zu finding%s in full",
                  more_command_name(page->request), findings->count,
                  findings->count == 1 ? "" : "s");
    screen_paragraph(&page->screen, "More", 1);
    page->points_further = true;
}

static void print_more_command(struct page *page)
{
    if (page->points_further)
        more_command_add_command(page->draft, page->request);
    if (page->draft->size)
        screen_verbatim(&page->screen, "This run");
}

static void lay_out(struct page *page)
{
    buffer_truncate(&page->screen.text, 0);
    page->screen.line_count = 0;
    page->points_further = false;
    print_program(page);
    print_filtering(page);
    print_libraries(page);
    print_totals(page);
    print_doubts(page);

    const struct grouping *failures = &page->summary->by[BY_FAILURE];
    if (failures->count)
        screen_line(&page->screen);
    for (size_t i = 0; i < page->rows[BY_FAILURE]; i++)
        print_failure(page, &failures->groups[i]);
    print_left_out(page, BY_FAILURE, "Failed");
    print_findings(page);
    print_more_command(page);
}

/* Takes a row from the list that can best spare it. The first failure and library always stay. */
static bool drop_row(struct page *page)
{
    static const size_t cost[GROUPING_COUNT] = {
        [BY_ORIGIN] = 2,  [BY_COMPILER] = 4,      [BY_BYPASS] = 3, [BY_STORE_FAULT] = 4,
        [BY_FAILURE] = 2, [BY_CONTRADICTION] = 4, [BY_MISS] = 2,   [BY_STATIC_NVRTC] = 4};
    size_t chosen = 0;
    size_t highest = 0;
    for (size_t list = 0; list < GROUPING_COUNT; list++) {
        size_t rows = page->rows[list];
        bool stays = rows == 1 && (list == BY_FAILURE || list == BY_ORIGIN ||
                                   page->summary->by[list].count == 1);
        if (!stays && rows * cost[list] > highest) {
            highest = rows * cost[list];
            chosen = list;
        }
    }
    if (highest)
        page->rows[chosen]--;
    return highest > 0;
}

/* Makes the next layout shorter; false if nothing more can go. A failure's remedy is kept longer
 * than the cache's details, and cutting text short comes last. */
static bool shorten(struct page *page)
{
    const struct findings *findings = page->findings;
    bool has_failure = findings->count && findings->items[0].severity == SEVERITY_FAILURE;
    if (page->finding_rows <= 1 && drop_row(page))
        return true;
    if (page->finding_rows == (has_failure ? 1 : 0) && !page->is_terse)
        page->is_terse = true;
    else if (page->finding_rows)
        page->finding_rows--;
    else if (!page->screen.is_cramped)
        page->screen.is_cramped = true;
    else
        return false;
    return true;
}

static void print_no_log(const struct rendering *rendering, const struct summary *summary)
{
    const struct snapshot_totals *snapshots = &summary->snapshots;
    const struct report_request *request = rendering->request;
    struct screen screen = {.coloured = colour_is_wanted(rendering->out)};
    if (summary->tool_command && !request->may_lack_logs) {
        buffer_add_string(&screen.draft, summary->tool_command);
        screen_paragraph(&screen, "Program", 1);
        buffer_add_string(&screen.draft, format_date(summary->time.start_us).text);
        screen_paragraph(&screen, "Started", 1);
    }
    print_snapshots(&screen, snapshots);
    screen_print(&screen, rendering->out);
    if (request->may_lack_logs || snapshots->count || summary->tool_command) {
        fputs("jitlens: no GPU code was loaded or compiled under the preload\n", rendering->out);
        return;
    }
    fputs("jitlens: there is no log in ", rendering->out);
    format_print_text(rendering->out, request->logs.paths[0]);
    fputs(request->logs.paths[1] ? " or the other paths\n" : "\n", rendering->out);
}

static void print_report(const struct rendering *rendering, const struct summary *summary,
                         const struct findings *findings)
{
    if (!summary->processes) {
        if (!summary->problems.has_unreadable)
            print_no_log(rendering, summary);
        return;
    }
    struct page page = {.summary = summary,
                        .findings = findings,
                        .request = rendering->request,

                        .finding_rows = FINDINGS_SHOWN};
    page.screen.coloured = colour_is_wanted(rendering->out);
    page.draft = &page.screen.draft;
    for (size_t list = 0; list < GROUPING_COUNT; list++) {
        size_t count = summary->by[list].count;
        page.rows[list] = count < SCREEN_LINES ? count : SCREEN_LINES;
    }
    do
        lay_out(&page);
    while (page.screen.line_count > SCREEN_LINES && shorten(&page));

    screen_print(&page.screen, rendering->out);
}

const struct renderer text_renderer = {.end = print_report};
