#include "tools/cache/actions.h"
#include "tools/cache/output.h"
#include "tools/commands.h"
#include "tools/format.h"

#include <inttypes.h>
#include <stdlib.h>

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

static void print_text(const char *folder, const struct store_stats *stats,
                       struct store_usage bookkeeping)
{
    printf("Folder      ");
    format_print_text(stdout, folder);
    printf("\nStored      ");
    output_print_usage(stats->usage);
    for (size_t i = 0; i < stats->kind_count; i++) {
        const char *name = output_kind_name(stats->kinds[i].name);
        printf("\n  ");
        format_print_text(stdout, name);
        printf("%*s", strlen(name) < 10 ? 10 - (int)strlen(name) : 1, "");
        output_print_usage(stats->kinds[i].usage);
    }
    if (bookkeeping.entries > 0)
        printf("\nBookkeeping %s", format_size(bookkeeping.size_bytes).text);
    printf("\nHits        %" PRIu64, stats->hits);
    if (stats->hits > 0)
        printf(" (%.1f%%)", 100.0 * (double)stats->hits / (double)(stats->hits + stats->misses));
    printf("\nMisses      %" PRIu64 "\n", stats->misses);
    printf("Bypasses    %" PRIu64 "\n", stats->bypasses);
    printf("Time saved  %s\n", format_duration(stats->saved_ns).text);
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        if (stats->reasons[reason])
            printf("%10" PRIu64 "  %s (%s)\n", stats->reasons[reason], reason_cause(reason),
                   reason_name(reason));
}

static bool add_reasons(cJSON *root, const struct store_stats *stats)
{
    cJSON *reasons = cJSON_AddObjectToObject(root, "reasons");
    bool ok = reasons != NULL;
    for (enum reason reason = REASON_NONE + 1; ok && reason < REASON_COUNT; reason++)
        if (stats->reasons[reason])
            ok = output_add_integer(reasons, reason_name(reason), stats->reasons[reason]);
    return ok;
}

static bool add_kinds(cJSON *root, const struct store_stats *stats)
{
    cJSON *kinds = cJSON_AddArrayToObject(root, "kinds");
    bool ok = kinds != NULL;
    for (size_t i = 0; ok && i < stats->kind_count; i++) {
        cJSON *kind = cJSON_CreateObject();
        ok = cJSON_AddItemToArray(kinds, kind) &&
             output_add_text(kind, "kind", output_kind_name(stats->kinds[i].name)) &&
             output_add_usage(kind, stats->kinds[i].usage);
    }
    return ok;
}

static int print_json(const char *folder, const struct store_stats *stats,
                      struct store_usage bookkeeping)
{
    cJSON *root = cJSON_CreateObject();
    bool ok = output_add_integer(root, "schema", 1) && output_add_text(root, "folder", folder) &&
              output_add_usage(root, stats->usage) && add_kinds(root, stats) &&
              output_add_usage(cJSON_AddObjectToObject(root, "bookkeeping"), bookkeeping) &&
              output_add_integer(root, "hits", stats->hits) &&
              output_add_integer(root, "misses", stats->misses) &&
              output_add_integer(root, "bypasses", stats->bypasses) && add_reasons(root, stats) &&
              output_add_integer(root, "saved_ns", stats->saved_ns);
    return output_print_json(root, ok);
}

int cache_stats(const struct cache_call *call)
{
    const char *folder = call->config->store.folder;
    struct store_stats stats;
    enum reason reason = store_read_stats(call->store, &stats);
    struct store_usage bookkeeping = take_bookkeeping(&stats);
    int exit_code = EXIT_FINE;
    if (reason)
        exit_code = output_store_error("read", folder, reason);
    else if (call->json)
        exit_code = print_json(folder, &stats, bookkeeping);
    else
        print_text(folder, &stats, bookkeeping);
    free(stats.kinds);
    return exit_code;
}

int cache_clear(const struct cache_call *call)
{
    const char *folder = call->config->store.folder;
    struct store_stats before;
    store_read_stats(call->store, &before); /* A store that cannot be read may still be cleared. */
    struct store_usage bookkeeping = take_bookkeeping(&before);
    free(before.kinds);

    struct store_usage removed;
    enum reason reason = store_clear(call->store, &removed);
    if (!reason || removed.entries > 0) {
        /* After a failure it is not known which of them went. */
        bool tell_apart = !reason && bookkeeping.entries > 0;
        if (tell_apart)
            subtract(&removed, bookkeeping);
        printf("Removed ");
        output_print_usage(removed);
        if (tell_apart)
            printf(", and %s of bookkeeping", format_size(bookkeeping.size_bytes).text);
        printf("\n");
    }
    if (reason == REASON_READONLY_MODE)
        return command_error("cannot clear %s: JITLENS_MODE is readonly", folder);
    return reason ? output_store_error("clear", folder, reason) : EXIT_FINE;
}
