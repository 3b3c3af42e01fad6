#include "common/config/config_table.h"

#include "common/base/array.h"

#define FIELD(type, member) &config_type_##type, offsetof(struct config, member)

const struct setting config_table[] = {
    {"JITLENS_MODE", FIELD(mode, mode), NULL, "cache, readonly, observe (record only) or off"},
    {"JITLENS_CACHE_DIR", FIELD(folder, cache_dir), NULL, "the local store"},
    {"JITLENS_MAX_SIZE", FIELD(size, max_size_bytes), "10G",
     "the most that the store takes on disk, such as 500M or 20G"},
    {"JITLENS_LOG_DIR", FIELD(folder, log_dir), NULL, "where event logs go"},
    {"JITLENS_SEEDS", FIELD(paths, seeds), NULL, "read-only seed files, or folders of them"},
    {"JITLENS_REMOTE", FIELD(remote, remote), NULL, "the URL of a cache that machines share"},
    {"JITLENS_REMOTE_TOKEN", FIELD(token, remote_token), NULL,
     "the bearer token of an http:// or https:// remote"},
    {"JITLENS_REMOTE_CA", FIELD(file, remote_ca), NULL,
     "the certificate of a private CA, which signed the remote's"},
    {"JITLENS_REMOTE_READONLY", FIELD(switch, remote_is_readonly), NULL,
     "on: the remote is only read"},
    {"JITLENS_REMOTE_TIMEOUT", FIELD(timeout, remote_timeout_ns), "1s",
     "how long the remote may take to answer"},
    {"JITLENS_REMOTE_EXPIRY", FIELD(expiry, remote_expiry_ns), "30d",
     "how long an unused entry lasts, on a remote that expires them"},
    {"JITLENS_CLAIM_TIMEOUT", FIELD(timeout, claim_timeout_ns), "30s",
     "how long others wait for a compiling process that shows no sign of life"},
    {"JITLENS_KEY_FILE", FIELD(file, key_file), NULL,
     "a file whose secret signs and checks shared entries"},
    {"JITLENS_SNAPSHOT", FIELD(name, snapshot), NULL,
     "a snapshot of the frameworks' caches, which run restores and saves"},
    {"JITLENS_SNAPSHOT_DIRS", FIELD(paths, snapshot_dirs), NULL, "more folders for snapshots"},
    {"JITLENS_REUSE", FIELD(reuse, reuses_compatible), NULL,
     "exact, or compatible: accept cubins of another compiler version"},
    {"JITLENS_PTXAS", FIELD(file, ptxas), NULL, "a newer ptxas, for PTX that the driver refuses"},
    {"JITLENS_KEEP_INPUTS", FIELD(switch, keeps_inputs), "on",
     "off: the store keeps no source or PTX for replay"},
    {"JITLENS_PROGRAMS", FIELD(programs, programs), "all",
     "the compiler programs that are served: all, none, or a list of nvcc, cicc, ptxas and clang"},
    {"JITLENS_THREADS", FIELD(threads, threads), NULL, "threads for one compile"},
    {"JITLENS_WHOLE_NAME", FIELD(switch, keys_on_whole_name), NULL,
     "on: an NVRTC program's temporary folder is part of its key"},
    {"JITLENS_NOTICES", FIELD(notices, notices), "failures,slow",
     "lines on the program's stderr: failures, slow or off"},
    {"JITLENS_CHECK", FIELD(checks, checks), NULL, "extra checks that cost time: tensormap"},
    {"JITLENS_RUN", FIELD(label, run), NULL, "groups processes into one run of the report"},
};

_Static_assert(ARRAY_COUNT(config_table) <= CONFIG_MAX_SETTINGS, "raise CONFIG_MAX_SETTINGS");

bool config_is_secret(size_t index)
{
    return config_table[index].type->is_secret;
}

size_t config_count(void)
{
    return ARRAY_COUNT(config_table);
}

const char *config_name(size_t index)
{
    return config_table[index].name;
}

const char *config_help(size_t index)
{
    return config_table[index].help;
}

void config_show(const struct config *config, size_t index, struct buffer *out)
{
    config_table[index].type->show((const char *)config + config_table[index].offset, out);
}
