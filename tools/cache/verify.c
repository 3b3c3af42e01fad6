#include "tools/cache/actions.h"
#include "tools/cache/output.h"
#include "tools/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int print_text(const struct store_health *health, bool was_mended)
{
    for (size_t i = 0; i < health->fault_count; i++)
        printf("%s: %s\n", digest_to_text(health->faults[i].key).text,
               reason_cause(health->faults[i].reason));
    printf("Intact           ");
    output_print_usage(health->intact);
    printf("\nDamaged entries  %zu\nDamaged indexes  %" PRIu64 "\nOrphans          %" PRIu64 "\n",
           health->fault_count, health->damaged_indexes, health->orphans);
    if (health->fault_count || health->damaged_indexes)
        puts(was_mended ? "The damage was set aside, and intact entries were kept."
                        : "Not all was mended: JITLENS_MODE is readonly, or an entry is unsafe or "
                          "unreadable. 'jitlens cache clear' removes all.");
    return EXIT_FINE;
}

static int print_json(const struct store_health *health, bool was_mended)
{
    cJSON *root = cJSON_CreateObject();
    bool ok = output_add_integer(root, "schema", 1) &&
              output_add_usage(cJSON_AddObjectToObject(root, "intact"), health->intact) &&
              output_add_integer(root, "damaged_indexes", health->damaged_indexes) &&
              output_add_integer(root, "orphans", health->orphans) &&
              cJSON_AddBoolToObject(root, "mended", was_mended);
    cJSON *faults = cJSON_AddArrayToObject(root, "damaged_entries");
    for (size_t i = 0; ok && i < health->fault_count; i++) {
        cJSON *fault = cJSON_CreateObject();
        ok = cJSON_AddItemToArray(faults, fault) &&
             output_add_text(fault, "key", digest_to_text(health->faults[i].key).text) &&
             output_add_text(fault, "reason", reason_name(health->faults[i].reason));
    }
    return output_print_json(root, ok && faults);
}

int cache_verify(const struct cache_call *call)
{
    struct store_health health = {0};
    enum reason reason = store_verify(call->store, &health);
    bool was_mended = call->config->mode != MODE_READONLY;
    for (size_t i = 0; i < health.fault_count; i++)
        was_mended &= health.faults[i].reason == REASON_CORRUPT_ENTRY;
    int exit_code = reason ? output_store_error("verify", call->config->store.folder, reason)
                           : (call->json ? print_json : print_text)(&health, was_mended);
    bool found_damage = health.fault_count || health.damaged_indexes;
    free(health.faults);
    return !exit_code && found_damage ? EXIT_CHECK_FAILED : exit_code;
}
