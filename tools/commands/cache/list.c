/* `jitlens cache list`: prints the entries. */
#include "common/base/clock.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/commands/cache/listing.h"
#include "tools/commands/cache/output.h"

#include <stdlib.h>

static bool wants_json, wants_all;

static void print_row(const struct store_details *entry)
{
    const struct store_record *record = &entry->record;
    uint64_t now_us = clock_unix_us();
    uint64_t idle_us = now_us > record->last_use_us ? now_us - record->last_use_us : 0;
    printf("%.12s  %10s  %11s  %11s  ", digest_to_text(record->key).text,
           format_size(record->size_bytes).text, format_duration(idle_us * 1000).text,
           format_duration(entry->compile_ns).text);
    const char *texts[] = {output_kind_name(record->kind), entry->compiler, entry->label};
    for (size_t i = 0; i < 3; i++) {
        format_print_text(stdout, *texts[i] ? texts[i] : "-");
        fputs(i < 2 ? "  " : "\n", stdout);
    }
}

static void print_text(const struct listing *listing)
{
    printf("%-12s  %10s  %11s  %11s  %s\n", "Key", "Size", "Unused for", "Compile",
           "Kind, compiler, name");
    for (size_t i = 0; i < listing->count; i++)
        print_row(&listing->items[i]);
}

static void print_json(const struct listing *listing)
{
    struct record json = json_output_begin(NULL);
    record_begin_array(&json, "entries");
    for (size_t i = 0; i < listing->count; i++) {
        const struct store_details *entry = &listing->items[i];
        record_begin_object(&json, NULL);
        record_string(&json, "key", digest_to_text(entry->record.key).text);
        record_string(&json, "kind", output_kind_name(entry->record.kind));
        record_number(&json, "bytes", entry->record.size_bytes);
        record_number(&json, "last_use_us", entry->record.last_use_us);
        record_number(&json, "compile_ns", entry->compile_ns);
        record_string(&json, "compiler", entry->compiler);
        record_string(&json, "label", entry->label);
        record_end_object(&json);
    }
    record_end_array(&json);
    json_output_end(&json);
}

static void keep_results(struct listing *listing)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (!store_kind_is_aux(listing->items[i].record.kind))
            listing->items[kept++] = listing->items[i];
    listing->count = kept;
}

static int run_list(char **operands)
{
    (void)operands;
    struct listing listing;
    enum reason reason = listing_read(command_store(), &listing);
    if (!wants_all)
        keep_results(&listing);
    if (!reason)
        (wants_json ? print_json : print_text)(&listing);
    free(listing.items);
    return reason ? error_cannot("read", command_config()->store.folder, reason) : EXIT_FINE;
}

static const struct command_option options[] = {
    {"--all", NULL, "Add the bookkeeping entries", .flag = &wants_all},
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {0},
};

const struct command cache_list = {
    .name = "list",
    .summary = "List the results, most recently used first",
    .options = options,
    .run = run_list,
};
