/* `jitlens cache stats`, `zero` and `clear`. Results are counted apart from bookkeeping. */
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/commands/cache/output.h"

#include <inttypes.h>
#include <stdlib.h>

static bool wants_json;

static void subtract(struct store_usage *usage, struct store_usage part)
{
    usage->entries -= part.entries < usage->entries ? part.entries : usage->entries;
    usage->size_bytes -= part.size_bytes < usage->size_bytes ? part.size_bytes : usage->size_bytes;
}

/* Leaves only results in *stats, and gives what the other entries add up to. */
static struct store_usage take_bookkeeping(struct store_stats *stats)
{
    struct store_usage bookkeeping = {0};
    size_t kept = 0;
    for (size_t i = 0; i < stats->kind_count; i++) {
        struct store_kind kind = stats->kinds[i];
        if (store_kind_is_aux(kind.name)) {
            bookkeeping.entries += kind.usage.entries;
            bookkeeping.size_bytes += kind.usage.size_bytes;
        } else {
            stats->kinds[kept++] = kind;
        }
    }
    stats->kind_count = kept;
    subtract(&stats->usage, bookkeeping);
    return bookkeeping;
}

static void print_reasons(const struct store_stats *stats)
{
    const char *heading = "\nReasons for bypasses and cache faults, with how often each was met:\n";
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
        if (!stats->reasons[reason])
            continue;
        printf("%s%10" PRIu64 "  %s (%s)\n", heading, stats->reasons[reason], reason_cause(reason),
               reason_name(reason));
        heading = "";
    }
}

static void print_text(const char *folder, const struct store_stats *stats,
                       struct store_usage bookkeeping)
{
    printf("Folder      ");
    format_print_text(stdout, folder);
    printf("\nStored      ");
    output_print_usage(stdout, stats->usage);
    for (size_t i = 0; i < stats->kind_count; i++) {
        const char *name = output_kind_name(stats->kinds[i].name);
        printf("\n  ");
        format_print_text(stdout, name);
        printf("%*s", strlen(name) < 10 ? 10 - (int)strlen(name) : 1, "");
        output_print_usage(stdout, stats->kinds[i].usage);
    }
    if (bookkeeping.entries > 0)
        printf("\nBookkeeping %s", format_size(bookkeeping.size_bytes).text);
    printf("\nOn disk     %s", format_size(stats->disk_bytes).text);
    printf("\nHits        %" PRIu64, stats->hits);
    if (stats->hits > 0)
        printf(" (%.1f%%)", 100.0 * (double)stats->hits / (double)(stats->hits + stats->misses));
    printf("\nMisses      %" PRIu64 "\n", stats->misses);
    printf("Bypasses    %" PRIu64 "\n", stats->bypasses);
    printf("Time saved  %s\n", format_duration(stats->saved_ns).text);
    print_reasons(stats);
}

static void print_json(const char *folder, const struct store_stats *stats,
                       struct store_usage bookkeeping)
{
    struct record json = json_output_begin(NULL);
    record_string(&json, "folder", folder);
    output_add_usage(&json, NULL, stats->usage);
    record_begin_array(&json, "kinds");
    for (size_t i = 0; i < stats->kind_count; i++) {
        record_begin_object(&json, NULL);
        record_string(&json, "kind", output_kind_name(stats->kinds[i].name));
        output_add_usage(&json, NULL, stats->kinds[i].usage);
        record_end_object(&json);
    }
    record_end_array(&json);
    output_add_usage(&json, "bookkeeping", bookkeeping);
    record_number(&json, "disk_bytes", stats->disk_bytes);
    record_number(&json, "hits", stats->hits);
    record_number(&json, "misses", stats->misses);
    record_number(&json, "bypasses", stats->bypasses);
    record_begin_object(&json, "reasons");
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (stats->reasons[reason])
            record_number(&json, reason_name(reason), stats->reasons[reason]);
    record_end_object(&json);
    record_number(&json, "saved_ns", stats->saved_ns);
    json_output_end(&json);
}

static int run_stats(char **operands)
{
    (void)operands;
    const char *folder = command_config()->store.folder;
    struct store_stats stats;
    enum reason reason = store_read_stats(command_store(), &stats);
    struct store_usage bookkeeping = take_bookkeeping(&stats);
    if (!reason)
        (wants_json ? print_json : print_text)(folder, &stats, bookkeeping);
    free(stats.kinds);
    return reason ? error_cannot("read", folder, reason) : EXIT_FINE;
}

static int run_zero(char **operands)
{
    (void)operands;
    const char *folder = command_config()->store.folder;
    enum reason reason = store_zero_stats(command_store());
    if (reason == REASON_READONLY_MODE)
        return error_print("cannot zero the statistics of %s: JITLENS_MODE is readonly", folder);
    if (reason)
        return error_cannot("zero the statistics of", folder, reason);
    puts("Statistics zeroed");
    return EXIT_FINE;
}

static int run_clear(char **operands)
{
    (void)operands;
    const char *folder = command_config()->store.folder;
    struct store_stats before;
    store_read_stats(command_store(),
                     &before); /* A store that cannot be read may still be cleared. */
    struct store_usage bookkeeping = take_bookkeeping(&before);
    free(before.kinds);

    struct store_usage removed;
    enum reason reason = store_clear(command_store(), &removed);
    if (!reason || removed.entries > 0) {
        /* After a failure it is not known which of them went. */
        bool tell_apart = !reason && bookkeeping.entries > 0;
        if (tell_apart)
            subtract(&removed, bookkeeping);
        printf("Removed ");
        output_print_usage(stdout, removed);
        if (tell_apart)
            printf(", and %s of bookkeeping", format_size(bookkeeping.size_bytes).text);
        printf("\n");
    }
    if (reason == REASON_READONLY_MODE)
        return error_print("cannot clear %s: JITLENS_MODE is readonly", folder);
    return reason ? error_cannot("clear", folder, reason) : EXIT_FINE;
}

static const struct command_option options[] = {
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {0},
};

const struct command cache_stats = {
    .name = "stats",
    .summary = "Show entries, their size, hits, misses, their reasons and time saved",
    .options = options,
    .run = run_stats,
};

const struct command cache_zero = {
    .name = "zero",
    .summary = "Set the statistics to zero, and keep the entries",
    .run = run_zero,
};

const struct command cache_clear = {
    .name = "clear",
    .summary = "Remove all entries and statistics; safe while programs run",
    .run = run_clear,
};
