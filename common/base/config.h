/* The settings. docs/settings.md describes each. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/placement.h"
#include "common/base/remote_address.h"

enum mode {
    MODE_CACHE,
    MODE_READONLY,
    MODE_OBSERVE,
    MODE_OFF
};

/* Bits of `notices`: what the preload may say on stderr. */
enum {
    NOTICES_FAILURES = 1 << 0,
    NOTICES_SLOW = 1 << 1
};

/* Bits of `checks`. */
enum {
    CHECKS_TENSORMAP = 1 << 0
};

struct config_origin {
    bool is_set;       /* Else it has its default. */
    char *file;        /* That set it; NULL for the environment. */
    bool was_rejected; /* A bad value was passed over. */
};

enum {
    CONFIG_MAX_SETTINGS = 32
};

/* A new setting is a field here and a row in the table of config.c. */
struct config {
    enum mode mode;
    char *cache_dir;        /* Absolute. */
    struct placement store; /* Where the store is, which need not be there. */
    char *log_dir;          /* Absolute. */
    bool log_dir_is_default;
    uint64_t max_size_bytes; /* Of the store's entries; 0 for no limit. */
    unsigned threads;        /* For one compile; 0 for as many as the process may use. */
    char *run;               /* Names the run that this process belongs to, or NULL. */
    bool keys_on_whole_name; /* Of an NVRTC program, even in a temporary folder. */
    char *seeds;             /* Absolute paths with ':' between them, or NULL. */
    char *key_file;          /* Absolute, or NULL. Its secret signs shared entries. */
    struct remote_address remote;
    bool remote_is_readonly;
    uint64_t remote_timeout_ns;
    uint64_t remote_expiry_ns; /* 0 for never. */
    uint64_t claim_timeout_ns; /* How long a process that compiles for others may be silent. */
    bool reuses_compatible;    /* Cubins of another compiler than the driver's. */
    char *ptxas;               /* Absolute, or NULL. */
    bool keeps_inputs;
    unsigned notices;
    unsigned checks;
    struct config_origin origins[CONFIG_MAX_SETTINGS]; /* By index. */
};

/* Reads the environment, then the files. A bad value gets one warning line on stderr, and is passed
 * over. Creates nothing, except folders_private where a folder lies in it. False when memory runs
 * out. */
bool config_load(struct config *config);
void config_release(struct config *config);

const char *config_mode_name(enum mode mode);

/* The settings by index, for the tool. */
size_t config_count(void);
const char *config_name(size_t index);
const char *config_help(size_t index);

/* Adds the value as people would type it; nothing if it is unset. */
void config_show(const struct config *config, size_t index, struct buffer *out);

/* Whether a value, as typed, may hold a password. */
bool config_is_secret(size_t index);

/* NULL if the setting accepts `text`; else what it expects. */
const char *config_check(size_t index, const char *text);

/* Rewrites the environment for child processes, so that they agree on folders wherever they
 * start, and do not repeat warnings. Not for use in a host. */
bool config_export(const struct config *config);
