/* `jitlens snapshot list`: the snapshots of the local store and the seeds. A remote cannot be
 * listed, so only the snapshot that JITLENS_SNAPSHOT names is sought there. */
#include "common/base/file.h"
#include "common/cache/entry/entry_format.h"
#include "common/cache/seed/seed.h"
#include "common/cache/seed/seed_paths.h"
#include "tools/base/names.h"
#include "tools/base/sort.h"
#include "tools/cli/command.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"
#include "tools/snapshot/arch.h"
#include "tools/snapshot/copies.h"

#include <sys/param.h>

static bool wants_json;

struct row {
    struct snapshot_id id;
    unsigned tiers;
    uint64_t files, size_bytes, stored_bytes, used_ns;
};

struct table {
    struct tiers *tiers;
    struct intern keys;
    struct row *rows;
    size_t count;
};

static void count_files(const struct snapshot_index *index, struct row *row)
{
    uint64_t unused_before_ns = index_unused_before_ns(index);
    for (struct file_list rest = index->files, unit; files_next_unit(&rest, &unit);) {
        if (files_last_use_ns(unit) >= unused_before_ns) {
            row->files += unit.count;
            row->size_bytes += files_size_bytes(unit);
        }
    }
    row->stored_bytes = index_stored_bytes(index);
    row->used_ns = files_last_use_ns(index->files);
}

static void add_snapshot(struct table *table, struct digest key)
{
    struct entry entry;
    if (intern_find(&table->keys, digest_view(&key)) ||
        !tiers_next(table->tiers, key, &(struct tiers_walk){0}, &entry))
        return;
    intern_add(&table->keys, digest_view(&key));
    struct snapshot_index index = {0};
    struct row *row = ARRAY_PUSH(table->rows, table->count);
    row->id = (struct snapshot_id){name_of(entry.label), name_of(entry.compiler)};
    row->tiers = copies_load(table->tiers, key, &index).tiers;
    count_files(&index, row);
    index_release(&index);
    entry_release(&entry);
}

static bool add_stored(void *table, const struct store_record *record)
{
    if (strcmp(record->kind, SNAPSHOT_KIND) == 0)
        add_snapshot(table, record->key);
    return true;
}

static int add_seed(struct table *table, const char *path)
{
    struct seed seed;
    struct seed_slot *slots = NULL;
    size_t count = 0;
    enum reason reason = seed_open(&seed, path);
    if (!reason)
        reason = seed_list(&seed, &slots, &count);
    for (size_t i = 0; i < count; i++) {
        uint8_t head[ENTRY_HEAD_BYTES];
        struct view start = view_of(head, MIN(sizeof(head), slots[i].size_bytes));
        if (!file_read_at(seed.fd, head, start.size, slots[i].offset))
            continue;
        const char *kind =
            entry_peek(start, slots[i].size_bytes - SIGNED_ENTRY_MAC_BYTES, slots[i].key).kind;
        if (kind && strcmp(kind, SNAPSHOT_KIND) == 0)
            add_snapshot(table, slots[i].key);
    }
    free(slots);
    seed_close(&seed);
    return reason ? error_cannot("read", path, reason) : EXIT_FINE;
}

static int fill(struct table *table, const struct config *config)
{
    enum reason reason = store_for_each(command_store(), add_stored, table);
    int exit_code = reason ? error_cannot("read", config->store.folder, reason) : EXIT_FINE;
    struct seed_paths seeds = {0};
    if (config->seeds)
        seed_paths_find(&seeds, config->seeds);
    for (size_t i = 0; i < seeds.count; i++)
        if (add_seed(table, seeds.items[i]) != EXIT_FINE)
            exit_code = EXIT_BAD_INPUT;
    seed_paths_release(&seeds);
    const char *arch = config->snapshot && tiers_remote(table->tiers) ? arch_of_machine() : NULL;
    if (arch)
        add_snapshot(table, format_index_key((struct snapshot_id){config->snapshot, arch}));
    return exit_code;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = strcmp(a->id.name, b->id.name);
    return order ? order : strcmp(a->id.arch, b->id.arch);
}

static void print_row(const struct row *row)
{
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    struct buffer text = {0};
    for (enum tier tier = TIER_LOCAL; tier <= TIER_REMOTE; tier++)
        if (row->tiers & tier_bit(tier))
            buffer_printf(&text, "%s%s", text.size ? "," : "", tier_name(tier));
    printf("%7llu  %10s  %10s  %6llu d  %-17s  ", (unsigned long long)row->files,
           format_size(row->size_bytes).text, format_size(row->stored_bytes).text,
           (unsigned long long)((now_ns - MIN(now_ns, row->used_ns)) / NS_PER_DAY),
           buffer_string(&text));
    buffer_truncate(&text, 0);
    buffer_printf(&text, "%-6s  %s", row->id.arch, row->id.name);
    format_print_text(stdout, buffer_string(&text));
    putchar('\n');
    buffer_release(&text);
}

static void print_text(const struct table *table)
{
    if (table->count)
        printf("%7s  %10s  %10s  %8s  %-17s  %-6s  %s\n", "Files", "Size", "Stored", "Unused",
               "Tiers", "GPU", "Name");
    else
        puts("No snapshots");
    for (size_t i = 0; i < table->count; i++)
        print_row(&table->rows[i]);
}

static void print_json(const struct table *table)
{
    struct record json = json_output_begin(NULL);
    record_begin_array(&json, "snapshots");
    for (size_t i = 0; i < table->count; i++) {
        const struct row *row = &table->rows[i];
        record_begin_object(&json, NULL);
        record_string(&json, "name", row->id.name);
        record_string(&json, "arch", row->id.arch);
        record_number(&json, "files", row->files);
        record_number(&json, "bytes", row->size_bytes);
        record_number(&json, "stored_bytes", row->stored_bytes);
        record_number(&json, "last_use_us", row->used_ns / 1000);
        record_begin_array(&json, "tiers");
        for (enum tier tier = TIER_LOCAL; tier <= TIER_REMOTE; tier++)
            if (row->tiers & tier_bit(tier))
                record_string(&json, NULL, tier_name(tier));
        record_end_array(&json);
        record_end_object(&json);
    }
    record_end_array(&json);
    json_output_end(&json);
}

static int run_list(char **operands)
{
    (void)operands;
    struct table table = {.tiers = tiers_open(command_config(), command_store())};
    int exit_code = fill(&table, command_config());
    SORT(table.rows, table.count, compare_rows);
    (wants_json ? print_json : print_text)(&table);
    free(table.rows);
    intern_release(&table.keys);
    tiers_close(table.tiers);
    return exit_code;
}

static const struct command_option options[] = {
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {0},
};

const struct command snapshot_list_action = {
    .name = "list",
    .summary = "List the snapshots of the local store and the seeds",
    .options = options,
    .run = run_list,
};
