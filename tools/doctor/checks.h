/* The checks of `jitlens doctor`. */
#pragma once

#include "common/base/config.h"
#include "tools/gpus.h"

enum health {
    HEALTH_OK,
    HEALTH_WARNING, /* jitlens or the driver works less well than it could. */
    HEALTH_FAILED   /* jitlens cannot do its job. */
};

/* Starts zeroed, that is, as HEALTH_OK. */
struct diagnosis {
    enum health health;
    struct buffer seen;
    const char *remedy; /* Static, or NULL. */
};

struct patient {
    const struct config *config;
    const struct gpus *gpus;
    const char *preloads; /* LD_PRELOAD as the tool found it, or NULL. */
};

/* A graver diagnosis stands. */
static inline void diagnose(struct diagnosis *diagnosis, enum health health, const char *remedy)
{
    if (health < diagnosis->health)
        return;
    diagnosis->health = health;
    diagnosis->remedy = remedy;
}

void check_driver(const struct patient *patient, struct diagnosis *diagnosis);
void check_gpus(const struct patient *patient, struct diagnosis *diagnosis);
void check_compiler(const struct patient *patient, struct diagnosis *diagnosis);
void check_switches(const struct patient *patient, struct diagnosis *diagnosis);
void check_store(const struct patient *patient, struct diagnosis *diagnosis);
void check_logs(const struct patient *patient, struct diagnosis *diagnosis);
void check_driver_cache(const struct patient *patient, struct diagnosis *diagnosis);
void check_key_file(const struct patient *patient, struct diagnosis *diagnosis);
void check_seeds(const struct patient *patient, struct diagnosis *diagnosis);
void check_remote(const struct patient *patient, struct diagnosis *diagnosis);
void check_ptxas(const struct patient *patient, struct diagnosis *diagnosis);
void check_other_preloads(const struct patient *patient, struct diagnosis *diagnosis);

/* Runs this program again under the preload, where it calls trial_run. Changes the environment. */
void check_preload(const struct patient *patient, struct diagnosis *diagnosis);

#define TRIAL_OPTION "--trial"

/* Gives an exit code that check_preload understands. */
int trial_run(void);
