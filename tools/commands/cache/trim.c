/* `jitlens cache trim`: removes entries by size, age or compiler. */
#include "common/base/clock.h"
#include "common/compile/input.h"
#include "tools/cli/command.h"
#include "tools/commands/cache/listing.h"
#include "tools/commands/cache/output.h"

#include <stdio.h>
#include <stdlib.h>

static struct {
    uint64_t size_bytes, unused_ns;
    const char *compiler;
    bool has_size, is_dry_run;
} trim = {.unused_ns = UINT64_MAX};
static bool wants_json;

static bool is_unwanted(const struct store_details *entry, uint64_t now_us)
{
    bool is_input =
        strcmp(entry->record.kind, INPUT_KIND) == 0; /* Another compiler can replay it. */
    uint64_t used_us = entry->record.last_use_us;
    return (used_us < now_us && now_us - used_us > trim.unused_ns / 1000) ||
           (trim.compiler && !is_input && strcasestr(entry->compiler, trim.compiler));
}

struct trim_totals {
    struct store_usage removed, kept;
};

/* Gives the number of entries that stay. They come first in `records`, and the others after them.
 * Once an entry passes the size, all that were used before it go too. */
static size_t choose(struct store *store, const struct listing *listing,
                     struct store_record *records)
{
    uint64_t now_us = clock_unix_us();
    size_t wanted = 0;
    size_t unwanted = listing->count;
    for (size_t i = 0; i < listing->count; i++)
        records[is_unwanted(&listing->items[i], now_us) ? --unwanted : wanted++] =
            listing->items[i].record;
    return store_count_fitting(store, records, wanted, trim.size_bytes);
}

static enum reason apply(struct store *store, struct trim_totals *totals)
{
    struct listing listing = {0};
    enum reason reason =
        trim.is_dry_run ? REASON_NONE : store_sweep(store, &(struct store_health){0});
    if (!reason)
        reason = listing_read(store, &listing);
    struct store_record *records = calloc(listing.count + 1, sizeof(*records));

    size_t kept = reason ? 0 : choose(store, &listing, records);
    for (size_t i = 0; !reason && i < listing.count; i++)
        store_usage_add(i < kept ? &totals->kept : &totals->removed, &records[i]);
    if (!reason && !trim.is_dry_run) {
        totals->removed = (struct store_usage){0};
        reason = store_remove(store, records + kept, listing.count - kept, &totals->removed);
    }
    free(records);
    free(listing.items);
    return reason;
}

static void print_json(const struct trim_totals *totals)
{
    struct record json = json_output_begin(NULL);
    output_add_usage(&json, "removed", totals->removed);
    output_add_usage(&json, "kept", totals->kept);
    record_bool(&json, "dry_run", trim.is_dry_run);
    json_output_end(&json);
}

static void print_text(const struct trim_totals *totals)
{
    fputs(trim.is_dry_run ? "Would remove " : "Removed ", stdout);
    output_print_usage(stdout, totals->removed);
    fputs("; left: ", stdout);
    output_print_usage(stdout, totals->kept);
    puts("");
}

static int run_trim(char **operands)
{
    (void)operands;
    const struct config *config = command_config();
    if (!trim.has_size)
        trim.size_bytes = config->max_size_bytes ? config->max_size_bytes : UINT64_MAX;
    struct trim_totals totals = {0};
    enum reason reason = apply(command_store(), &totals);
    if (reason)
        return error_cannot("trim", config->store.folder, reason);
    (wants_json ? print_json : print_text)(&totals);
    return EXIT_FINE;
}

static const struct command_option options[] = {
    {"--size", "SIZE", "The least recently used, past this size; default: JITLENS_MAX_SIZE",
     .flag = &trim.has_size, .parse = {options_parse_size, &trim.size_bytes}},
    {"--older-than", "TIME", "Those unused for this long",
     .parse = {options_parse_duration, &trim.unused_ns}},
    {"--compiler", "NAME", "Those made by this compiler", .text = &trim.compiler},
    {"--dry-run", NULL, "Only count them", .flag = &trim.is_dry_run},
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {0},
};

const struct command cache_trim = {
    .name = "trim",
    .summary = "Remove entries",
    .options = options,
    .run = run_trim,
};
