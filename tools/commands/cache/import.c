/* `jitlens cache import`: merges seeds into the local store. */
#include "common/cache/seed/seed.h"
#include "common/compile/cubin_list.h"
#include "common/compile/input.h"
#include "common/deps/manifest.h"
#include "tools/cli/command.h"
#include "tools/commands/cache/output.h"
#include "tools/snapshot/copies.h"

#include <errno.h>
#include <stdlib.h>

struct importer {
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
    if (strcmp(entry->kind, CUBIN_LIST_KIND) == 0)
        return cubin_list_import(importer->tiers, key, entry);
    bool is_result = !store_kind_is_aux(entry->kind);
    if (is_present(command_store(), key)) {
        importer->present += is_result;
        return strcmp(entry->kind, SNAPSHOT_KIND) == 0 ? copies_import(importer->tiers, key, entry)
                                                       : REASON_NONE;
    }
    enum reason reason = store_put(command_store(), key, entry);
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
    bool is_input = strcmp(entry.kind, INPUT_KIND) == 0 && command_config()->keeps_inputs;
    reason = is_input || tiers_kind_travels(entry.kind) ? keep(importer, slot->key, &entry)
                                                        : REASON_NONE;
    entry_release(&entry);
    /* These two come from an entry that had to be parsed, to merge it with the store's copy. */
    if (reason == REASON_NOT_CACHED || reason == REASON_CORRUPT_ENTRY)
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
        return error_print("refused %zu of the %zu entries of %s: %s (%s)", refused, count, path,
                           reason_cause(first_refusal), reason_name(first_refusal));
    return table_failure ? error_cannot("read all of", path, table_failure) : EXIT_FINE;
}

static int import_seed(struct importer *importer, const char *path)
{
    struct seed seed;
    enum reason reason = seed_open(&seed, path);
    if (reason == REASON_SEED_UNREADABLE)
        return error_print("cannot read %s: %s", path, strerror(errno));
    if (reason)
        return error_cannot("import", path, reason);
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
    output_print_usage(stdout, importer->added);
    if (importer->present)
        printf("; %llu already in the store", (unsigned long long)importer->present);
    printf("\n");
    if (importer->store_failure)
        return error_cannot("write to", command_config()->store.folder, importer->store_failure);
    return exit_code;
}

static int run_import(char **paths)
{
    if (!*paths)
        return error_in_usage("import needs the name of a seed");
    if (command_config()->mode == MODE_READONLY)
        return error_print("cannot import: JITLENS_MODE is readonly");

    struct importer importer = {0};
    enum reason reason = mac_key_load(command_config(), &importer.mac_key);
    if (reason)
        return output_key_file_error(command_config(), reason);
    importer.tiers = tiers_open(command_config(), command_store());
    int exit_code = import_all(&importer, paths);
    tiers_close(importer.tiers);
    return exit_code;
}

const struct command cache_import = {
    .name = "import",
    .synopsis = "SEED...",
    .summary = "Check the entries of seeds, and add them to the store",
    .run = run_import,
    .max_operands = ANY_OPERANDS,
};
