#include "common/config/config.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/config/config_file.h"
#include "common/config/config_table.h"
#include "common/config/config_typos.h"
#include "common/host/folders.h"

#include <stdlib.h>

enum {
    MAX_QUOTED_BYTES = 80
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

struct view config_unwrap(struct view typed)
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
    const struct setting *setting = &config_table[index];
    struct config_origin *origin = &config->origins[index];
    if (text.size == 0 || origin->is_set)
        return;
    origin->is_set = setting->type->parse(text, config_field(config, setting));
    if (origin->is_set) {
        origin->file = file ? strdup(buffer_string(&file->path)) : NULL;
        return;
    }
    origin->was_rejected = true;
    struct buffer message = {0};
    describe_rejection(setting, text, &message);
    if (file) {
        config_file_warn(file, buffer_string(&message));
    } else {
        file_warn(buffer_string(&message));
        buffer_printf(&config->faults, "%s\n", buffer_string(&message));
    }
    buffer_release(&message);
}

static bool is_key_file(size_t index)
{
    return config_table[index].offset == offsetof(struct config, key_file);
}

/* Without a key file, unsigned entries are accepted. So when a mistake may have hidden the user's
 * key file, we set an unusable one, which turns seeds and the remote off. The variable itself, or a
 * file that ranks higher, still wins. `file` has the mistake; NULL is the environment. */
static void doubt_key_file(struct config *config, const struct config_file *file, const char *why)
{
    size_t index = 0;
    while (!is_key_file(index))
        index++;
    struct config_origin *origin = &config->origins[index];
    bool is_outranked = origin->is_set &&
                        (file ? !view_equal(view_of_string(origin->file), buffer_view(&file->path))
                              : !origin->file);
    if (config->key_file || is_outranked)
        return;
    free(origin->file);
    origin->is_set = false;
    apply(config, index, view_of_string("/dev/null"), file);
    struct buffer doubt = {0};
    if (file)
        config_file_add_place(file, &doubt);
    buffer_add_string(&doubt, why);
    config->key_file_doubt = (char *)doubt.data;
}

/* Variables are expanded in paths, but not in a server's URL, whose password may hold a $. */
static bool takes_variables(const struct config_type *type, struct view text)
{
    return type->names_files || (type == &config_type_remote && !remote_address_is_server(text));
}

static void apply_line(struct config *config, size_t index, struct view text,
                       const struct config_file *file)
{
    const struct config_type *type = config_table[index].type;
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
        if (is_key_file(index))
            doubt_key_file(config, file, "the key file's path is not valid");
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

size_t config_find(struct view name)
{
    size_t index = 0;
    while (index < config_count() && !config_file_names(name, config_table[index].name))
        index++;
    return index;
}

/* The index of the line's setting. If it names none, this warns and gives config_count(). */
static size_t setting_of_line(const struct config_file *file, struct view name, struct view value)
{
    size_t index = config_find(name);
    if (value.data && index < config_count())
        return index;
    if (value.data)
        warn_of_name(file, name);
    else
        config_file_warn(file, "expected NAME = VALUE");
    return config_count();
}

/* Whether a key file follows another setting on its line: `export MODE=cache KEY_FILE=/key`. */
static bool hides_key_file(struct view value)
{
    struct view word;
    text_next_word(&value, &word);
    return view_contains(value, view_of_string("=")) && config_typos_suggest_key_file(value);
}

/* Within a file, the last line for a setting counts. */
static void read_file(struct config *config, struct config_file *file)
{
    struct {
        struct view text;
        unsigned line;
    } found[CONFIG_MAX_SETTINGS] = {0};
    unsigned doubtful_line = 0;
    buffer_printf(&config->files, "%s\n", buffer_string(&file->path));
    for (struct view name, value; config_file_next(file, &name, &value);) {
        size_t i = setting_of_line(file, name, value);
        bool is_setting = i < config_count();
        if (hides_key_file(value) || (!is_setting && config_typos_suggest_key_file(name)))
            doubtful_line = file->line;
        if (is_setting) {
            found[i].text = config_unwrap(value);
            found[i].line = file->line;
        }
    }
    for (size_t i = 0; i < config_count(); i++) {
        file->line = found[i].line;
        if (found[i].text.size)
            apply_line(config, i, found[i].text, file);
        else if (file->line && is_key_file(i))
            doubt_key_file(config, file, "key_file is empty; write none to use no key file");
    }
    file->line = doubtful_line;
    if (doubtful_line)
        doubt_key_file(config, file, "this line may be meant as key_file = PATH");
}

static void read_environment(struct config *config)
{
    for (size_t i = 0; i < config_count(); i++)
        apply(config, i, config_unwrap(view_of_string(secure_getenv(config_table[i].name))), NULL);
    struct buffer why = {0};
    buffer_add(&why, config_typos_key_variable());
    if (why.size) {
        buffer_add_string(&why, " may be meant as JITLENS_KEY_FILE");
        doubt_key_file(config, NULL, buffer_string(&why));
    }
    buffer_release(&why);
}

/* A doubt about the key file gets a warning only if seeds or a remote are set. */
static void settle_key_file(struct config *config)
{
    const char *variable = secure_getenv("JITLENS_KEY_FILE");
    if (variable && !config_unwrap(view_of_string(variable)).size)
        doubt_key_file(config, NULL,
                       "JITLENS_KEY_FILE is empty; set it to none to use no key file");
    if (!config->key_file_doubt || (!config->seeds && !remote_address_is_set(&config->remote)))
        return;
    struct buffer message = {0};
    buffer_printf(&message, "seeds and the remote are off: %s", config->key_file_doubt);
    file_warn(buffer_string(&message));
    buffer_release(&message);
}

bool config_load(struct config *config)
{
    *config = (struct config){0};
    read_environment(config);
    for (enum config_file_place place = 0; place < CONFIG_FILE_COUNT; place++) {
        struct config_file file;
        if (config_file_open(&file, place, &config->faults))
            read_file(config, &file);
        if (file.is_ignored)
            doubt_key_file(config, &file, "this file is ignored, and may name a key file");
        config_file_release(&file);
    }
    settle_key_file(config);
    for (size_t i = 0; i < config_count(); i++)
        if (!config->origins[i].is_set && config_table[i].default_text)
            config_table[i].type->parse(view_of_string(config_table[i].default_text),
                                        config_field(config, &config_table[i]));
    if (complete_folders(config))
        return true;
    config_release(config);
    return false;
}

void config_release(struct config *config)
{
    for (size_t i = 0; i < config_count(); i++) {
        if (config_table[i].type->release)
            config_table[i].type->release(config_field(config, &config_table[i]));
        free(config->origins[i].file);
    }
    buffer_release(&config->files);
    buffer_release(&config->faults);
    free(config->key_file_doubt);
    free(config->store.folder);
    *config = (struct config){0};
}

const char *config_check(size_t index, const char *text)
{
    const struct setting *setting = &config_table[index];
    struct config scratch = {0};
    struct view value = config_unwrap(view_of_string(text));
    bool accepted = value.size == 0 || setting->type->parse(value, config_field(&scratch, setting));
    config_release(&scratch);
    return accepted ? NULL : setting->type->expected;
}

bool config_export(const struct config *config)
{
    bool ok = true;
    for (size_t i = 0; ok && i < config_count(); i++) {
        const struct config_origin *origin = &config->origins[i];
        if (origin->was_rejected) {
            ok = unsetenv(config_table[i].name) == 0;
        } else if (origin->is_set && !origin->file && config_table[i].type->names_files) {
            struct buffer value = {0};
            config_show(config, i, &value);
            ok = !value.failed &&
                 setenv(config_table[i].name, value.size ? buffer_string(&value) : "none", 1) == 0;
            buffer_release(&value);
        }
    }
    return ok;
}
