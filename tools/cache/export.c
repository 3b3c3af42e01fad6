/* `jitlens cache export`: writes a seed. */
#include "common/cache/seed.h"
#include "common/compile/alias.h"
#include "common/compile/input.h"
#include "common/deps/manifest.h"
#include "tools/cache/actions.h"
#include "tools/cache/output.h"
#include "tools/cache/used_keys.h"
#include "tools/commands.h"
#include "tools/options.h"
#include "tools/report/output_file.h"

#include <errno.h>

struct request {
    const char *path;
    const char *run;  /* Or NULL. */
    const char *logs; /* Or NULL. */
    bool last_run;
    bool with_inputs;
};

struct exporter {
    struct store *store;
    struct tiers *tiers;
    bool with_inputs;
    struct seed_writer writer;
    struct store_usage results;
    uint64_t left_out;
    enum reason first_failure;
};

static int parse(char **next, struct request *request)
{
    for (bool options_ended = false; *next;) {
        if (options_ended || **next != '-') {
            if (request->path)
                return command_usage_error("cache", "unexpected argument '%s'", *next);
            request->path = *next++;
        } else if (!options_take_flag(&next, "--", &options_ended) &&
                   !options_take_flag(&next, "--last-run", &request->last_run) &&
                   !options_take_flag(&next, "--with-inputs", &request->with_inputs) &&
                   !options_take_value(&next, "--run", &request->run) &&
                   !options_take_value(&next, "--logs", &request->logs)) {
            return command_usage_error("cache", "unknown option '%s'", *next);
        }
    }
    if (!request->path || !*request->path)
        return command_usage_error("cache", "export needs the name of a file");
    if ((request->run && !*request->run) || (request->logs && !*request->logs))
        return command_usage_error("cache", "--run and --logs need a value");
    if (request->run && request->last_run)
        return command_usage_error("cache", "--run and --last-run exclude each other");
    return EXIT_FINE;
}

static enum reason write_entry(struct exporter *exporter, struct digest key,
                               const struct entry *entry)
{
    if (!seed_writer_add(&exporter->writer, key, entry))
        return REASON_OUT_OF_MEMORY;
    if (!store_kind_is_aux(entry->kind)) {
        exporter->results.entries++;
        exporter->results.size_bytes += entry->memory.size;
    }
    return REASON_NONE;
}

static bool is_wanted(const struct exporter *exporter, const char *kind)
{
    return tiers_kind_travels(kind) || (exporter->with_inputs && strcmp(kind, INPUT_KIND) == 0);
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
    if (!reason && strcmp(entry.kind, ALIAS_KIND) == 0 && last != TIER_LOCAL)
        reason = alias_export(exporter->tiers, key, &entry);
    if (!reason && is_wanted(exporter, entry.kind))
        reason = write_entry(exporter, key, &entry);
    entry_release(&entry);
    return reason;
}

static void note_failure(struct exporter *exporter, enum reason reason)
{
    if (reason && exporter->left_out++ == 0)
        exporter->first_failure = reason;
}

static bool copy_record(void *context, const struct store_record *record)
{
    struct exporter *exporter = context;
    if (is_wanted(exporter, record->kind)) {
        enum reason reason = copy_entry(exporter, record->key, TIER_LOCAL);
        note_failure(exporter, reason == REASON_NOT_CACHED ? REASON_NONE : reason); /* Evicted. */
    }
    return !ferror(exporter->writer.stream);
}

/* Only PTX has an alias, and a result is of use without its input. */
static void copy_used(struct exporter *exporter, const struct used_keys *used)
{
    FILE *stream = exporter->writer.stream;
    for (size_t i = 0; i < used->entries.count && !ferror(stream); i++)
        note_failure(exporter, copy_entry(exporter, used->entries.items[i], TIER_REMOTE));
    for (size_t i = 0; i < used->inputs.count && !ferror(stream); i++) {
        copy_entry(exporter, alias_key(used->inputs.items[i]), TIER_REMOTE);
        if (exporter->with_inputs)
            note_failure(exporter, copy_entry(exporter, used->inputs.items[i], TIER_SEED));
    }
}

/* `used` is NULL for the whole store. */
static enum reason fill(struct exporter *exporter, const struct used_keys *used)
{
    enum reason reason =
        used ? REASON_NONE : store_for_each(exporter->store, copy_record, exporter);
    if (used)
        copy_used(exporter, used);
    return reason || seed_writer_finish(&exporter->writer) ? reason : REASON_OUT_OF_MEMORY;
}

static int summarise(const struct exporter *exporter)
{
    printf("Exported ");
    output_print_usage(exporter->results);
    printf("%s\n", exporter->writer.mac_key->is_set ? ", signed" : "");
    if (!exporter->left_out)
        return EXIT_FINE;
    command_error("the seed lacks %llu of the entries: %s (%s)",
                  (unsigned long long)exporter->left_out, reason_cause(exporter->first_failure),
                  reason_name(exporter->first_failure));
    return EXIT_CHECK_FAILED;
}

static int write_seed(const struct cache_call *call, const struct request *request,
                      const struct used_keys *used)
{
    const char *path = request->path;
    struct mac_key mac_key;
    enum reason reason = mac_key_load(call->config, &mac_key);
    if (reason)
        return output_store_error("use", call->config->key_file, reason);
    struct output_file file;
    if (!output_file_open(&file, path))
        return command_error("cannot write %s: %s", path, strerror(errno));

    struct exporter exporter = {.store = call->store,
                                .tiers = tiers_open(call->config, call->store),
                                .with_inputs = request->with_inputs,
                                .writer = {.stream = file.stream, .mac_key = &mac_key}};
    reason = exporter.tiers ? fill(&exporter, used) : REASON_OUT_OF_MEMORY;
    seed_writer_release(&exporter.writer);
    tiers_close(exporter.tiers);
    if (!output_file_close(&file, !reason))
        return command_error("cannot write %s: %s", path, strerror(errno));
    return reason ? output_store_error("read", call->config->store.folder, reason)
                  : summarise(&exporter);
}

int cache_export(const struct cache_call *call)
{
    struct request request = {0};
    if (parse(call->argv, &request) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (!request.run && !request.logs && !request.last_run)
        return write_seed(call, &request, NULL);

    struct used_keys used = {0};
    int exit_code = used_keys_read(&used, request.logs ? request.logs : call->config->log_dir,
                                   request.run, request.last_run);
    if (exit_code == EXIT_FINE)
        exit_code = write_seed(call, &request, &used);
    used_keys_release(&used);
    return exit_code;
}
