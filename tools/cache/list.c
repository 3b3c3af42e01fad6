#include "common/base/clock.h"
#include "tools/cache/actions.h"
#include "tools/cache/listing.h"
#include "tools/cache/output.h"
#include "tools/commands.h"
#include "tools/format.h"
#include "tools/options.h"

#include <stdlib.h>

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

static int print_text(const struct listing *listing)
{
    printf("%-12s  %10s  %11s  %11s  %s\n", "Key", "Size", "Unused for", "Compile",
           "Kind, compiler, name");
    for (size_t i = 0; i < listing->count; i++)
        print_row(&listing->items[i]);
    return EXIT_FINE;
}

static bool add_entry(cJSON *entries, const struct store_details *entry)
{
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(entries, item) &&
           output_add_text(item, "key", digest_to_text(entry->record.key).text) &&
           output_add_text(item, "kind", output_kind_name(entry->record.kind)) &&
           output_add_integer(item, "bytes", entry->record.size_bytes) &&
           output_add_integer(item, "last_use_us", entry->record.last_use_us) &&
           output_add_integer(item, "compile_ns", entry->compile_ns) &&
           output_add_text(item, "compiler", entry->compiler) &&
           output_add_text(item, "label", entry->label);
}

static int print_json(const struct listing *listing)
{
    cJSON *root = cJSON_CreateObject();
    bool ok = output_add_integer(root, "schema", 1);
    cJSON *entries = cJSON_AddArrayToObject(root, "entries");
    for (size_t i = 0; ok && i < listing->count; i++)
        ok = add_entry(entries, &listing->items[i]);
    return output_print_json(root, ok && entries);
}

static void keep_results(struct listing *listing)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (!store_kind_is_aux(listing->items[i].record.kind))
            listing->items[kept++] = listing->items[i];
    listing->count = kept;
}

int cache_list(const struct cache_call *call)
{
    bool wants_all = false;
    for (char **next = call->argv; *next;)
        if (!options_take_flag(&next, "--all", &wants_all))
            return command_usage_error("cache", "unexpected argument '%s'", *next);

    struct listing listing;
    enum reason reason = listing_read(call->store, &listing);
    if (!wants_all)
        keep_results(&listing);
    int exit_code = reason ? output_store_error("read", call->config->store.folder, reason)
                           : (call->json ? print_json : print_text)(&listing);
    free(listing.items);
    return exit_code;
}
