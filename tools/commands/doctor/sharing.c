/* Checks of the settings that bring code from elsewhere. Each is silent unless it is set. */
#include "common/cache/seed/seed.h"
#include "common/cache/seed/seed_paths.h"
#include "common/compile/cubin_list.h"
#include "common/compile/ptxas.h"
#include "tools/commands/doctor/checks.h"

#include <stdlib.h>

static void add_outcome(struct diagnosis *diagnosis, enum reason reason, const char *remedy)
{
    if (!reason)
        return;
    buffer_printf(&diagnosis->seen, " (%s)", reason_cause(reason));
    diagnose(diagnosis, HEALTH_WARNING, remedy);
}

void check_key_file(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct config *config = context->config;
    if (!config->key_file)
        return;
    struct mac_key key;
    buffer_add_string(&diagnosis->seen,
                      config->key_file_doubt ? config->key_file_doubt : config->key_file);
    add_outcome(diagnosis, mac_key_load(config, &key),
                "Mend JITLENS_KEY_FILE: until then, no seed or remote is used.");
}

/* Reads the table and one entry. */
static enum reason try_seed(const char *path, const struct mac_key *key)
{
    struct seed seed;
    struct seed_slot *slots = NULL;
    size_t count = 0;
    struct entry entry = {0};
    enum reason reason = seed_open(&seed, path);
    if (!reason)
        reason = seed_list(&seed, &slots, &count);
    if (!reason && count)
        reason = seed_read(&seed, slots, key, &entry);
    entry_release(&entry);
    free(slots);
    seed_close(&seed);
    return reason;
}

void check_seeds(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct config *config = context->config;
    struct mac_key key;
    struct seed_paths paths = {0};
    if (config->seeds && !mac_key_load(config, &key))
        seed_paths_find(&paths, config->seeds);
    for (size_t i = 0; i < paths.count; i++) {
        buffer_printf(&diagnosis->seen, "%s%s", i ? ", " : "", paths.items[i]);
        add_outcome(diagnosis, try_seed(paths.items[i], &key),
                    "Mend JITLENS_SEEDS, or export the seed again, with this key file if any.");
    }
    seed_paths_release(&paths);
}

void check_ptxas(const struct check_context *context, struct diagnosis *diagnosis)
{
    const char *path = context->config->ptxas;
    struct ptx_compiler compiler;
    if (!path)
        return;
    if (ptxas_identify(&compiler, path)) {
        buffer_printf(&diagnosis->seen, "%s, %s", compiler.name, path);
        unsigned driver_version = context->gpus->driver_version;
        if (driver_version && !cubin_is_loadable(compiler.cuda_version, driver_version)) {
            buffer_add_string(&diagnosis->seen, " (of a later major version than the driver)");
            diagnose(diagnosis, HEALTH_WARNING,
                     "Set JITLENS_PTXAS to a ptxas of the driver's major version.");
        }
        ptx_compiler_release(&compiler);
    } else {
        buffer_printf(&diagnosis->seen, "%s is no ptxas that runs here", path);
        diagnose(diagnosis, HEALTH_WARNING, "Set JITLENS_PTXAS to the path of a ptxas.");
    }
}
