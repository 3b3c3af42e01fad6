/* The checks of `jitlens doctor`. */
#pragma once

#include "common/config/config.h"
#include "tools/targets/gpus.h"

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

struct check_context {
    const struct config *config;
    const struct gpus *gpus;
    const char *preloads; /* LD_PRELOAD as the tool found it, or NULL. */
};

/* Sets the health and its remedy, unless the diagnosis is graver already. */
static inline void diagnose(struct diagnosis *diagnosis, enum health health, const char *remedy)
{
    if (health < diagnosis->health)
        return;
    diagnosis->health = health;
    diagnosis->remedy = remedy;
}

void check_settings(const struct check_context *context, struct diagnosis *diagnosis);
void check_driver(const struct check_context *context, struct diagnosis *diagnosis);
void check_gpus(const struct check_context *context, struct diagnosis *diagnosis);
void check_compiler(const struct check_context *context, struct diagnosis *diagnosis);
void check_switches(const struct check_context *context, struct diagnosis *diagnosis);
void check_store(const struct check_context *context, struct diagnosis *diagnosis);
void check_logs(const struct check_context *context, struct diagnosis *diagnosis);
void check_driver_cache(const struct check_context *context, struct diagnosis *diagnosis);
void check_key_file(const struct check_context *context, struct diagnosis *diagnosis);
void check_seeds(const struct check_context *context, struct diagnosis *diagnosis);
void check_remote(const struct check_context *context, struct diagnosis *diagnosis);
void check_ptxas(const struct check_context *context, struct diagnosis *diagnosis);
void check_other_preloads(const struct check_context *context, struct diagnosis *diagnosis);

/* Runs this program again under the preload, where it calls trial_run. Changes the environment. */
void check_preload(const struct check_context *context, struct diagnosis *diagnosis);

#define TRIAL_OPTION "--trial"
#define TRIAL_PTX \
    ".version 6.3\n.target sm_50\n.address_size 64\n.visible .entry trial() { ret; }\n"

/* Gives an exit code that check_preload understands. */
int trial_run(void);
