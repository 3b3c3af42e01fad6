/* `jitlens cache verify`: checks every entry and index. */
#include "tools/cli/command.h"
#include "tools/commands/cache/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool wants_json;

static void print_text(const struct store_health *health, bool was_mended)
{
    for (size_t i = 0; i < health->fault_count; i++)
        printf("%s: %s\n", digest_to_text(health->faults[i].key).text,
               reason_cause(health->faults[i].reason));
    printf("Intact           ");
    output_print_usage(stdout, health->intact);
    printf("\nDamaged entries  %zu\nDamaged indexes  %" PRIu64 "\nOrphans          %" PRIu64 "\n",
           health->fault_count, health->damaged_indexes, health->orphans);
    if (health->fault_count || health->damaged_indexes)
        puts(was_mended ? "The damage was set aside, and intact entries were kept."
                        : "Not all was mended: JITLENS_MODE is readonly, or an entry is unsafe or "
                          "unreadable. 'jitlens cache clear' removes all.");
}

static void print_json(const struct store_health *health, bool was_mended)
{
    struct record json = json_output_begin(NULL);
    output_add_usage(&json, "intact", health->intact);
    record_number(&json, "damaged_indexes", health->damaged_indexes);
    record_number(&json, "orphans", health->orphans);
    record_bool(&json, "mended", was_mended);
    record_begin_array(&json, "damaged_entries");
    for (size_t i = 0; i < health->fault_count; i++) {
        record_begin_object(&json, NULL);
        record_string(&json, "key", digest_to_text(health->faults[i].key).text);
        record_string(&json, "reason", reason_name(health->faults[i].reason));
        record_end_object(&json);
    }
    record_end_array(&json);
    json_output_end(&json);
}

static int run_verify(char **operands)
{
    (void)operands;
    struct store_health health = {0};
    enum reason reason = store_verify(command_store(), &health);
    bool was_mended = command_config()->mode != MODE_READONLY;
    for (size_t i = 0; i < health.fault_count; i++)
        was_mended &= health.faults[i].reason == REASON_CORRUPT_ENTRY;
    if (!reason)
        (wants_json ? print_json : print_text)(&health, was_mended);
    free(health.faults);
    if (reason)
        return error_cannot("verify", command_config()->store.folder, reason);
    return health.fault_count || health.damaged_indexes ? EXIT_CHECK_FAILED : EXIT_FINE;
}

static const struct command_option options[] = {
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    {0},
};

const struct command cache_verify = {
    .name = "verify",
    .summary = "Check everything and set damage aside; exit with 1 if there was any",
    .options = options,
    .run = run_verify,
};
