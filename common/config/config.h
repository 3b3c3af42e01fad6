/* The settings, read from the environment and from files. docs/settings.md describes each. */
#pragma once

#include "common/base/buffer.h"
#include "common/config/placement.h"
#include "common/remote/address.h"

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

/* Bits of `programs`: the compiler programs that are served. */
enum {
    PROGRAMS_NVCC = 1 << 0,
    PROGRAMS_CICC = 1 << 1,
    PROGRAMS_PTXAS = 1 << 2,
    PROGRAMS_CLANG = 1 << 3
};

struct config_origin {
    bool is_set;       /* Else it has its default. */
    char *file;        /* The file that set it; NULL for the environment. */
    bool was_rejected; /* A bad value was passed over. */
};

enum {
    CONFIG_MAX_SETTINGS = 32
};

/* A new setting is a field here and a row in config_table.c. */
struct config {
    enum mode mode;
    char *cache_dir;        /* Absolute. */
    struct placement store; /* Where the store really is, which may differ from cache_dir. */
    char *log_dir;          /* Absolute. */
    bool log_dir_is_default;
    uint64_t max_size_bytes; /* Of the store on disk; 0 for no limit. */
    unsigned threads;        /* For one compile; 0 for as many as the process may use. */
    char *run;               /* Names the run that this process belongs to, or NULL. */
    bool keys_on_whole_name; /* Of an NVRTC program, even in a temporary folder. */
    char *seeds;             /* Absolute paths with ':' between them, or NULL. */
    char *key_file;          /* Absolute, or NULL. Its secret signs shared entries. */
    char *key_file_doubt;    /* The mistake for which `key_file` was made unusable, or NULL. */
    struct remote_address remote;
    char *remote_token; /* For an HTTP remote, or NULL. */
    char *remote_ca;    /* Absolute, or NULL. */
    bool remote_is_readonly;
    uint64_t remote_timeout_ns;
    uint64_t remote_expiry_ns; /* 0 for never. */
    uint64_t claim_timeout_ns; /* How long a process that compiles for others may be silent. */
    bool reuses_compatible;    /* Accepts cubins of another compiler than the driver's. */
    char *ptxas;               /* Absolute, or NULL. */
    bool keeps_inputs;
    char *snapshot;      /* The name of the snapshot that `jitlens run` keeps, or NULL. */
    char *snapshot_dirs; /* More folders for snapshots, in the form of `seeds`. */
    unsigned notices;
    unsigned checks;
    unsigned programs;
    struct config_origin origins[CONFIG_MAX_SETTINGS]; /* By index. */
    struct buffer files;  /* The paths of the files that were read, each ending with a newline. */
    struct buffer faults; /* Likewise, the warnings about files and bad values. */
};

/* Reads the environment, then the files. A bad value gets one warning line on stderr, and is
 * ignored. It creates no folder except the one of folders_private. False when memory runs out. */
bool config_load(struct config *config);
void config_release(struct config *config);

const char *config_mode_name(enum mode mode);

/* The settings by index, for the tool. */
size_t config_count(void);
const char *config_name(size_t index);
const char *config_help(size_t index);

/* The index for a name such as max-size or JITLENS_MAX_SIZE; config_count() if there is none. */
size_t config_find(struct view name);

/* Adds the value as people would type it; nothing if it is unset. */
void config_show(const struct config *config, size_t index, struct buffer *out);

/* Whether a value, as typed, may hold a password. */
bool config_is_secret(size_t index);

/* NULL if the setting accepts `text`; else what it expects. */
const char *config_check(size_t index, const char *text);

/* Rewrites the environment for child processes, so that they agree on folders wherever they
 * start, and do not repeat warnings. Not for use in a host. */
bool config_export(const struct config *config);
