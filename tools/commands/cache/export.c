/* `jitlens cache export`: writes a seed. */
#include "common/cache/seed/seed.h"
#include "common/compile/cubin_list.h"
#include "common/compile/input.h"
#include "common/deps/manifest.h"
#include "tools/cli/command.h"
#include "tools/commands/cache/output.h"
#include "tools/files/output_file.h"
#include "tools/logs/used_keys.h"
#include "tools/snapshot/copies.h"

#include <stdlib.h>

static const struct output_kind seed_kind = {.name = "a seed", .start = "JITLENSS"};

static struct {
    const char *run;  /* Or NULL. */
    const char *logs; /* Or NULL. */
    bool last_run;
    bool with_inputs;
    bool force;
} request;

struct exporter {
    struct store *store;
    struct tiers *tiers;
    struct seed_writer writer;
    struct store_usage results;
    uint64_t left_out;
    enum reason first_failure;
};

static void write_entry(struct exporter *exporter, struct digest key, const struct entry *entry)
{
    seed_writer_add(&exporter->writer, key, entry);
    if (!store_kind_is_aux(entry->kind)) {
        exporter->results.entries++;
        exporter->results.size_bytes += entry->memory.size;
    }
}

static bool is_wanted(const char *kind)
{
    return tiers_kind_travels(kind) || (request.with_inputs && strcmp(kind, INPUT_KIND) == 0);
}

static void note_failure(struct exporter *exporter, enum reason reason)
{
    if (reason && exporter->left_out++ == 0)
        exporter->first_failure = reason;
}

/* With TIER_LOCAL as `last`, reads no other tier. */
static enum reason copy_entry(struct exporter *exporter, struct digest key, enum tier last)
{
    struct entry entry;
    struct tiers_walk walk = {0};
    enum reason reason = store_peek(exporter->store, key, &entry);
    if (reason && last != TIER_LOCAL && tiers_next(exporter->tiers, key, &walk, &entry))
        reason = REASON_NONE;
    if (!reason && strcmp(entry.kind, MANIFEST_KIND) == 0)
        reason = manifest_export(last == TIER_LOCAL ? NULL : exporter->tiers, key, &entry);
    if (!reason && strcmp(entry.kind, CUBIN_LIST_KIND) == 0 && last != TIER_LOCAL)
        reason = cubin_list_export(exporter->tiers, key, &entry);
    if (!reason && strcmp(entry.kind, SNAPSHOT_KIND) == 0 && last != TIER_LOCAL)
        note_failure(exporter, copies_export(exporter->tiers, key, &entry));
    if (!reason && is_wanted(entry.kind))
        write_entry(exporter, key, &entry);
    entry_release(&entry);
    return reason;
}

static bool copy_record(void *context, const struct store_record *record)
{
    struct exporter *exporter = context;
    if (is_wanted(record->kind)) {
        enum reason reason = copy_entry(exporter, record->key, TIER_LOCAL);
        note_failure(exporter, reason == REASON_NOT_CACHED ? REASON_NONE : reason); /* Evicted. */
    }
    return !ferror(exporter->writer.stream);
}

/* A missing cubin list is no failure, since only PTX has one. */
static void copy_used(struct exporter *exporter, const struct used_keys *used)
{
    FILE *stream = exporter->writer.stream;
    for (size_t i = 0; i < used->entries.count && !ferror(stream); i++)
        note_failure(exporter, copy_entry(exporter, used->entries.items[i], TIER_REMOTE));
    for (size_t i = 0; i < used->inputs.count && !ferror(stream); i++) {
        copy_entry(exporter, cubin_list_key(used->inputs.items[i]), TIER_REMOTE);
        if (request.with_inputs)
            note_failure(exporter, copy_entry(exporter, used->inputs.items[i], TIER_SEED));
    }
}

/* Snapshots may share packs, and a seed takes each entry once. */
static void copy_snapshots(struct exporter *exporter, const struct key_list *snapshots)
{
    struct keyed_rows keys = {0};
    for (size_t i = 0; i < snapshots->count; i++)
        copies_list_keys(exporter->tiers, snapshots->items[i], &keys);
    for (size_t i = 0; i < keys.count && !ferror(exporter->writer.stream); i++)
        note_failure(exporter, copy_entry(exporter, ((struct digest *)keys.rows)[i], TIER_REMOTE));
    keyed_rows_release(&keys);
}

/* `used` is NULL for the whole store. */
static enum reason fill(struct exporter *exporter, const struct used_keys *used)
{
    enum reason reason =
        used ? REASON_NONE : store_for_each(exporter->store, copy_record, exporter);
    if (used) {
        copy_used(exporter, used);
        copy_snapshots(exporter, &used->snapshots);
    }
    if (!reason)
        seed_writer_finish(&exporter->writer);
    return reason;
}

static int summarise(const struct exporter *exporter, FILE *out)
{
    fputs("Exported ", out);
    output_print_usage(out, exporter->results);
    fprintf(out, "%s\n", exporter->writer.mac_key->is_set ? ", signed" : "");
    if (!exporter->left_out)
        return EXIT_FINE;
    error_print("the seed lacks %llu of the entries: %s (%s)",
                (unsigned long long)exporter->left_out, reason_cause(exporter->first_failure),
                reason_name(exporter->first_failure));
    return EXIT_CHECK_FAILED;
}

static bool holds_entries(const char *path)
{
    struct seed seed;
    struct seed_slot *slots = NULL;
    size_t count = 0;
    if (!seed_open(&seed, path))
        seed_list(&seed, &slots, &count);
    seed_close(&seed);
    free(slots);
    return count > 0;
}

/* The old seed may have the only copy of what the new one lacks. */
static int refuse_to_replace(const struct exporter *exporter, const char *path)
{
    if (!exporter->left_out)
        return error_print("there is nothing to export, so '%s' was kept; --force replaces it",
                           path);
    error_print("'%s' was kept, since the new seed would lack %llu of the entries: %s (%s); "
                "--force replaces it",
                path, (unsigned long long)exporter->left_out, reason_cause(exporter->first_failure),
                reason_name(exporter->first_failure));
    return EXIT_CHECK_FAILED;
}

static int write_seed(const char *path, const struct used_keys *used)
{
    struct mac_key mac_key;
    enum reason reason = mac_key_load(command_config(), &mac_key);
    if (reason)
        return output_key_file_error(command_config(), reason);
    struct output_file file;
    if (!output_file_open(&file, path, &seed_kind, request.force))
        return output_file_error(path, &seed_kind);

    struct exporter exporter = {.store = command_store(),
                                .tiers = tiers_open(command_config(), command_store()),
                                .writer = {.stream = file.stream, .mac_key = &mac_key}};
    reason = fill(&exporter, used);
    bool would_lose = !reason && (exporter.left_out || !exporter.writer.count) && !request.force &&
                      file.temporary && holds_entries(path);
    seed_writer_release(&exporter.writer);
    tiers_close(exporter.tiers);
    if (!output_file_close(&file, !reason && !would_lose))
        return output_file_error(path, &seed_kind);
    if (would_lose)
        return refuse_to_replace(&exporter, path);
    return reason ? error_cannot("read", command_config()->store.folder, reason)
                  : summarise(&exporter, output_file_is_stdout(path) ? stderr : stdout);
}

static int run_export(char **operands)
{
    const char *path = operands[0];
    if (!path || !*path)
        return error_in_usage("export needs the name of a file");
    if (request.run && request.last_run)
        return error_in_usage("--run and --last-run exclude each other");
    if (!request.run && !request.logs && !request.last_run)
        return write_seed(path, NULL);

    struct used_keys used = {0};
    int exit_code = used_keys_read(&used, request.logs ? request.logs : command_config()->log_dir,
                                   request.run, request.last_run);
    if (exit_code == EXIT_FINE)
        exit_code = write_seed(path, &used);
    used_keys_release(&used);
    return exit_code;
}

static const struct command_option options[] = {
    {"--last-run", NULL, "Only what the latest run used", .flag = &request.last_run},
    {"--run", "ID", "Only what this run used", .text = &request.run},
    {"--logs", "DIR", "Only what the processes of these logs used", .text = &request.logs},
    {"--with-inputs", NULL, "Add source and PTX, for 'jitlens warm' to replay",
     .flag = &request.with_inputs},
    {"--force", NULL, "Replace any file, even with a seed that lacks entries",
     .flag = &request.force},
    OPTION_LOG_DIR,
    {0},
};

const struct command cache_export = {
    .name = "export",
    .synopsis = "FILE",
    .summary = "Write the store as a seed for JITLENS_SEEDS",
    .options = options,
    .run = run_export,
    .max_operands = 1,
};
