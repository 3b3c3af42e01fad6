#include "common/base/clock.h"
#include "common/compile/input.h"
#include "tools/cache/actions.h"
#include "tools/cache/listing.h"
#include "tools/cache/output.h"
#include "tools/commands.h"
#include "tools/options.h"

#include <stdio.h>
#include <stdlib.h>

struct trim {
    uint64_t size_bytes;
    uint64_t unused_ns;
    const char *compiler;
    bool is_dry_run;
};

static int parse(char **next, struct trim *trim)
{
    int exit_code = EXIT_FINE;
    for (const char *value; *next && !exit_code;) {
        if (options_take_value(&next, "--size", &value))
            exit_code = options_parse_size("--size", value, &trim->size_bytes);
        else if (options_take_value(&next, "--older-than", &value))
            exit_code = options_parse_duration("--older-than", value, &trim->unused_ns);
        else if (options_take_value(&next, "--compiler", &trim->compiler))
            exit_code = *trim->compiler ? EXIT_FINE : command_error("--compiler needs a name");
        else if (!options_take_flag(&next, "--dry-run", &trim->is_dry_run))
            exit_code = command_usage_error("cache", "unexpected argument '%s'", *next);
    }
    return exit_code;
}

static bool is_unwanted(const struct trim *trim, const struct store_details *entry, uint64_t now_us)
{
    bool is_input = strcmp(entry->record.kind, INPUT_KIND) == 0; /* It serves the next compiler. */
    uint64_t used_us = entry->record.last_use_us;
    return (used_us < now_us && now_us - used_us > trim->unused_ns / 1000) ||
           (trim->compiler && !is_input && strcasestr(entry->compiler, trim->compiler));
}

struct outcome {
    struct store_usage removed, kept;
};

/* Fills `victims`. Once an entry passes the size, all that were used before it go too. */
static struct outcome choose(const struct trim *trim, const struct listing *listing,
                             struct store_record *victims)
{
    struct outcome outcome = {0};
    uint64_t now_us = clock_unix_us();
    bool is_full = false;
    for (size_t i = 0; i < listing->count; i++) {
        const struct store_record *record = &listing->items[i].record;
        bool goes = is_unwanted(trim, &listing->items[i], now_us);
        is_full |= !goes && record->size_bytes > trim->size_bytes - outcome.kept.size_bytes;
        if (goes || is_full)
            victims[outcome.removed.entries] = *record;
        store_usage_add(goes || is_full ? &outcome.removed : &outcome.kept, record);
    }
    return outcome;
}

static enum reason apply(struct store *store, const struct trim *trim, struct outcome *outcome)
{
    struct listing listing = {0};
    enum reason reason =
        trim->is_dry_run ? REASON_NONE : store_sweep(store, &(struct store_health){0});
    if (!reason)
        reason = listing_read(store, &listing);
    struct store_record *victims = calloc(listing.count + 1, sizeof(*victims));
    if (!reason && !victims)
        reason = REASON_OUT_OF_MEMORY;
    if (!reason)
        *outcome = choose(trim, &listing, victims);
    if (!reason && !trim->is_dry_run) {
        size_t count = outcome->removed.entries;
        outcome->removed = (struct store_usage){0};
        reason = store_remove(store, victims, count, &outcome->removed);
    }
    free(victims);
    free(listing.items);
    return reason;
}

static int print_json(const struct outcome *outcome, bool is_dry_run)
{
    cJSON *root = cJSON_CreateObject();
    bool ok = output_add_integer(root, "schema", 1) &&
              output_add_usage(cJSON_AddObjectToObject(root, "removed"), outcome->removed) &&
              output_add_usage(cJSON_AddObjectToObject(root, "kept"), outcome->kept) &&
              cJSON_AddBoolToObject(root, "dry_run", is_dry_run);
    return output_print_json(root, ok);
}

int cache_trim(const struct cache_call *call)
{
    uint64_t limit_bytes = call->config->max_size_bytes;
    struct trim trim = {.size_bytes = limit_bytes ? limit_bytes : UINT64_MAX,
                        .unused_ns = UINT64_MAX};
    int exit_code = parse(call->argv, &trim);
    if (exit_code)
        return exit_code;
    struct outcome outcome = {0};
    enum reason reason = apply(call->store, &trim, &outcome);
    if (reason)
        return output_store_error("trim", call->config->store.folder, reason);
    if (call->json)
        return print_json(&outcome, trim.is_dry_run);
    fputs(trim.is_dry_run ? "Would remove " : "Removed ", stdout);
    output_print_usage(outcome.removed);
    fputs("; left: ", stdout);
    output_print_usage(outcome.kept);
    puts("");
    return EXIT_FINE;
}
