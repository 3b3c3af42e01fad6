#include "common/base/config.h"

#include "common/base/array.h"
#include "common/base/config_file.h"
#include "common/base/config_types.h"
#include "common/base/config_typos.h"
#include "common/base/file.h"
#include "common/base/folders.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    MAX_QUOTED_BYTES = 80
};

struct setting {
    const char *name;
    const struct config_type *type;
    size_t offset;
    const char *default_text; /* NULL where it is zero, or is found by complete_folders. */
    const char *help;
};

static char *default_folder(const struct config *config, char *in_home, const char *name)
{
    if (in_home)
        return in_home;
    return config->mode == MODE_OFF ? strdup("/dev/null/off") : folders_in_temporary(name);
}

static bool complete_folders(struct config *config)
{
    if (!config->cache_dir) {
        bool read_only = config->mode == MODE_READONLY;
        config->cache_dir = default_folder(
            config, folders_in_home("XDG_CACHE_HOME", ".cache", "jitlens", read_only), "cache");
    }
    config->log_dir_is_default = !config->log_dir;
    if (!config->log_dir)
        config->log_dir = default_folder(
            config, folders_in_home("XDG_STATE_HOME", ".local/state", "jitlens/logs", false),
            "logs");
    if (!config->cache_dir || !config->log_dir)
        return false;
    if (config->mode != MODE_OFF)
        return placement_find(config->cache_dir, &config->store);
    config->store.folder = strdup(config->cache_dir);
    return config->store.folder != NULL;
}

#define FIELD(type, member) &config_type_##type, offsetof(struct config, member)

static const struct setting settings[] = {
    {"JITLENS_MODE", FIELD(mode, mode), NULL, "cache, readonly, observe (record only) or off"},
    {"JITLENS_CACHE_DIR", FIELD(folder, cache_dir), NULL, "the local store"},
    {"JITLENS_MAX_SIZE", FIELD(size, max_size_bytes), "10G",
     "the size at which the store evicts, such as 500M or 20G"},
    {"JITLENS_LOG_DIR", FIELD(folder, log_dir), NULL, "where event logs go"},
    {"JITLENS_SEEDS", FIELD(paths, seeds), NULL, "read-only seed files, or folders of them"},
    {"JITLENS_REMOTE", FIELD(remote, remote), NULL, "a shared folder or Redis server"},
    {"JITLENS_REMOTE_READONLY", FIELD(switch, remote_is_readonly), NULL,
     "on: the remote is only read"},
    {"JITLENS_REMOTE_TIMEOUT", FIELD(timeout, remote_timeout_ns), "1s",
     "how long the remote may take to answer"},
    {"JITLENS_REMOTE_EXPIRY", FIELD(expiry, remote_expiry_ns), "30d",
     "how long Redis keeps an unused entry"},
    {"JITLENS_CLAIM_TIMEOUT", FIELD(timeout, claim_timeout_ns), "30s",
     "how long others wait for a compiling process that shows no sign of life"},
    {"JITLENS_KEY_FILE", FIELD(file, key_file), NULL,
     "a file whose secret signs and checks shared entries"},
    {"JITLENS_REUSE", FIELD(reuse, reuses_compatible), NULL,
     "exact, or compatible: accept cubins of another compiler version"},
    {"JITLENS_PTXAS", FIELD(file, ptxas), NULL, "a newer ptxas, for PTX that the driver refuses"},
    {"JITLENS_KEEP_INPUTS", FIELD(switch, keeps_inputs), "on",
     "off: the store keeps no source or PTX for replay"},
    {"JITLENS_THREADS", FIELD(threads, threads), NULL, "threads for one compile"},
    {"JITLENS_WHOLE_NAME", FIELD(switch, keys_on_whole_name), NULL,
     "on: an NVRTC program's temporary folder is part of its key"},
    {"JITLENS_NOTICES", FIELD(notices, notices), "failures,slow",
     "lines on the program's stderr: failures, slow or off"},
    {"JITLENS_CHECK", FIELD(checks, checks), NULL, "extra checks that cost time: tensormap"},
    {"JITLENS_RUN", FIELD(label, run), NULL, "groups processes into one run of the report"},
};

_Static_assert(ARRAY_COUNT(settings) <= CONFIG_MAX_SETTINGS, "raise CONFIG_MAX_SETTINGS");

static void *field_of(struct config *config, const struct setting *setting)
{
    return (char *)config + setting->offset;
}

/* Docker's and systemd's environment files pass on quotes and carriage returns. */
static struct view unwrap(struct view typed)
{
    struct view text = text_trim(typed);
    bool is_quoted = text.size >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
                     text.data[text.size - 1] == text.data[0];
    return is_quoted ? text_trim(view_of(text.data + 1, text.size - 2)) : text;
}

static void describe_rejection(const struct setting *setting, struct view text, struct buffer *out)
{
    bool is_cut = text.size > MAX_QUOTED_BYTES;
    if (setting->type->is_secret)
        buffer_printf(out, "%s is not valid", setting->name);
    else
        buffer_printf(out, "%s is '%.*s%s'", setting->name,
                      is_cut ? MAX_QUOTED_BYTES : (int)text.size, (const char *)text.data,
                      is_cut ? "..." : "");
    buffer_printf(out, ", expected %s; ignoring it", setting->type->expected);
}

/* `file` is NULL for the environment. */
static void apply(struct config *config, size_t index, struct view text,
                  const struct config_file *file)
{
    const struct setting *setting = &settings[index];
    struct config_origin *origin = &config->origins[index];
    if (text.size == 0 || origin->is_set)
        return;
    origin->is_set = setting->type->parse(text, field_of(config, setting));
    if (origin->is_set) {
        origin->file = file ? strdup(buffer_string(&file->path)) : NULL;
        return;
    }
    origin->was_rejected = true;
    struct buffer message = {0};
    describe_rejection(setting, text, &message);
    if (file)
        config_file_warn(file, buffer_string(&message));
    else
        file_warn(buffer_string(&message));
    buffer_release(&message);
}

/* Without a key file nothing would be checked, so one that is in doubt becomes unusable. */
static void distrust_key_file(struct config *config, const struct config_file *file)
{
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        if (settings[i].offset == offsetof(struct config, key_file))
            apply(config, i, view_of_string("/dev/null"), file);
}

/* A password may hold a $. */
static bool takes_variables(const struct config_type *type, struct view text)
{
    return type->names_files || (type == &config_type_remote && !remote_address_is_server(text));
}

static void apply_line(struct config *config, size_t index, struct view text,
                       const struct config_file *file)
{
    const struct config_type *type = settings[index].type;
    struct buffer paths = {0};
    if (type == &config_type_checks) { /* libjitlens.so reads no file. */
        config_file_warn(file, "JITLENS_CHECK can only be set in the environment");
    } else if (!takes_variables(type, text) || config->origins[index].is_set) {
        apply(config, index, text, file);
    } else if (config_file_expand(text, &paths) &&
               (!type->names_files || config_file_paths_are_absolute(buffer_view(&paths)))) {
        apply(config, index, buffer_view(&paths), file);
    } else {
        config_file_warn(file, "expected absolute paths, and variables that are set");
        if (settings[index].offset == offsetof(struct config, key_file))
            distrust_key_file(config, file);
    }
    buffer_release(&paths);
}

static void warn_of_name(const struct config_file *file, struct view name)
{
    const char *meant = config_typos_nearest(name);
    struct buffer message = {0};
    if (meant)
        buffer_printf(&message, "no such setting; did you mean %s?", meant);
    config_file_warn(file,
                     meant ? buffer_string(&message) : "no such setting; see 'jitlens config'");
    buffer_release(&message);
}

/* Within a file, the last line for a setting counts. */
static void read_file(struct config *config, struct config_file *file)
{
    struct {
        struct view text;
        unsigned line;
    } found[ARRAY_COUNT(settings)] = {0};
    for (struct view name, value; config_file_next(file, &name, &value);) {
        size_t i = 0;
        while (i < ARRAY_COUNT(settings) && !config_file_names(name, settings[i].name))
            i++;
        if (i == ARRAY_COUNT(settings)) {
            warn_of_name(file, name);
            continue;
        }
        found[i].text = unwrap(value);
        found[i].line = file->line;
    }
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++) {
        file->line = found[i].line;
        if (found[i].text.size)
            apply_line(config, i, found[i].text, file);
    }
}

bool config_load(struct config *config)
{
    *config = (struct config){0};
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        apply(config, i, unwrap(view_of_string(secure_getenv(settings[i].name))), NULL);
    for (enum config_file_place place = 0; place < CONFIG_FILE_COUNT; place++) {
        struct config_file file;
        if (config_file_open(&file, place))
            read_file(config, &file);
        if (file.is_ignored)
            distrust_key_file(config, &file);
        config_file_release(&file);
    }
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        if (!config->origins[i].is_set && settings[i].default_text)
            settings[i].type->parse(view_of_string(settings[i].default_text),
                                    field_of(config, &settings[i]));
    if (complete_folders(config))
        return true;
    config_release(config);
    return false;
}

void config_release(struct config *config)
{
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++) {
        if (settings[i].type->release)
            settings[i].type->release(field_of(config, &settings[i]));
        free(config->origins[i].file);
    }
    free(config->store.folder);
    *config = (struct config){0};
}

bool config_is_secret(size_t index)
{
    return settings[index].type->is_secret;
}

size_t config_count(void)
{
    return ARRAY_COUNT(settings);
}

const char *config_name(size_t index)
{
    return settings[index].name;
}

const char *config_help(size_t index)
{
    return settings[index].help;
}

void config_show(const struct config *config, size_t index, struct buffer *out)
{
    settings[index].type->show((const char *)config + settings[index].offset, out);
}

const char *config_check(size_t index, const char *text)
{
    const struct setting *setting = &settings[index];
    struct config scratch = {0};
    struct view value = unwrap(view_of_string(text));
    bool accepted = value.size == 0 || setting->type->parse(value, field_of(&scratch, setting));
    config_release(&scratch);
    return accepted ? NULL : setting->type->expected;
}

bool config_export(const struct config *config)
{
    bool ok = true;
    for (size_t i = 0; ok && i < ARRAY_COUNT(settings); i++) {
        const struct config_origin *origin = &config->origins[i];
        if (origin->was_rejected) {
            ok = unsetenv(settings[i].name) == 0;
        } else if (origin->is_set && !origin->file && settings[i].type->names_files) {
            struct buffer value = {0};
            config_show(config, i, &value);
            ok = !value.failed &&
                 setenv(settings[i].name, value.size ? buffer_string(&value) : "none", 1) == 0;
            buffer_release(&value);
        }
    }
    return ok;
}
