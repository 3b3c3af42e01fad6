/* `jitlens cache import`: merges seeds into the local store. */
#include "common/cache/seed.h"
#include "common/compile/alias.h"
#include "common/compile/input.h"
#include "common/deps/manifest.h"
#include "tools/cache/actions.h"
#include "tools/cache/output.h"
#include "tools/commands.h"

#include <errno.h>
#include <stdlib.h>

struct importer {
    const struct cache_call *call;
    struct tiers *tiers;
    struct mac_key mac_key;
    struct store_usage added;
    uint64_t present;
    enum reason store_failure; /* It ends the import. */
};

static bool is_present(struct store *store, struct digest key)
{
    struct entry entry;
    enum reason reason = store_peek(store, key, &entry);
    entry_release(&entry);
    return !reason;
}

static enum reason keep(struct importer *importer, struct digest key, const struct entry *entry)
{
    if (strcmp(entry->kind, MANIFEST_KIND) == 0)
        return manifest_import(importer->tiers, key, entry);
    if (strcmp(entry->kind, ALIAS_KIND) == 0)
        return alias_import(importer->tiers, key, entry);
    bool is_result = !store_kind_is_aux(entry->kind);
    if (is_present(importer->call->store, key)) {
        importer->present += is_result;
        return REASON_NONE;
    }
    enum reason reason = store_put(importer->call->store, key, entry);
    if (!reason && is_result) {
        importer->added.entries++;
        importer->added.size_bytes += entry->memory.size;
    }
    return reason;
}

/* Gives why the entry was refused. */
static enum reason import_entry(struct importer *importer, const struct seed *seed,
                                const struct seed_slot *slot)
{
    struct entry entry;
    enum reason reason = seed_read(seed, slot, &importer->mac_key, &entry);
    if (reason)
        return reason;
    bool is_input = strcmp(entry.kind, INPUT_KIND) == 0 && importer->call->config->keeps_inputs;
    reason = is_input || tiers_kind_travels(entry.kind) ? keep(importer, slot->key, &entry)
                                                        : REASON_NONE;
    entry_release(&entry);
    if (reason == REASON_NOT_CACHED || reason == REASON_CORRUPT_ENTRY) /* Of a manifest. */
        return reason == REASON_NOT_CACHED ? REASON_SEED_VERSION : REASON_CORRUPT_SEED;
    importer->store_failure = reason;
    return REASON_NONE;
}

static int import_entries(struct importer *importer, const struct seed *seed, const char *path)
{
    struct seed_slot *slots;
    size_t count;
    enum reason table_failure = seed_list(seed, &slots, &count);
    enum reason first_refusal = REASON_NONE;
    size_t refused = 0;
    for (size_t i = 0; i < count && !importer->store_failure; i++) {
        enum reason reason = import_entry(importer, seed, &slots[i]);
        if (reason && refused++ == 0)
            first_refusal = reason;
    }
    free(slots);
    if (refused)
        return command_error("refused %zu of the %zu entries of %s: %s (%s)", refused, count, path,
                             reason_cause(first_refusal), reason_name(first_refusal));
    return table_failure ? output_store_error("read all of", path, table_failure) : EXIT_FINE;
}

static int import_seed(struct importer *importer, const char *path)
{
    struct seed seed;
    enum reason reason = seed_open(&seed, path);
    if (reason == REASON_SEED_UNREADABLE)
        return command_error("cannot read %s: %s", path, strerror(errno));
    if (reason)
        return output_store_error("import", path, reason);
    int exit_code = import_entries(importer, &seed, path);
    seed_close(&seed);
    return exit_code;
}

static int import_all(struct importer *importer, char **paths)
{
    int exit_code = EXIT_FINE;
    for (; *paths && !importer->store_failure; paths++)
        if (import_seed(importer, *paths) != EXIT_FINE)
            exit_code = EXIT_BAD_INPUT;
    printf("Imported ");
    output_print_usage(importer->added);
    if (importer->present)
        printf("; %llu already in the store", (unsigned long long)importer->present);
    printf("\n");
    if (importer->store_failure)
        return output_store_error("write to", importer->call->config->store.folder,
                                  importer->store_failure);
    return exit_code;
}

int cache_import(const struct cache_call *call)
{
    char **paths = call->argv;
    if (*paths && strcmp(*paths, "--") == 0)
        paths++;
    else if (*paths && **paths == '-')
        return command_usage_error("cache", "unknown option '%s'", *paths);
    if (!*paths)
        return command_usage_error("cache", "import needs the name of a seed");
    if (call->config->mode == MODE_READONLY)
        return command_error("cannot import: JITLENS_MODE is readonly");

    struct importer importer = {.call = call};
    enum reason reason = mac_key_load(call->config, &importer.mac_key);
    if (reason)
        return output_store_error("use", call->config->key_file, reason);
    importer.tiers = tiers_open(call->config, call->store);
    int exit_code = importer.tiers ? import_all(&importer, paths) : command_error("out of memory");
    tiers_close(importer.tiers);
    return exit_code;
}
