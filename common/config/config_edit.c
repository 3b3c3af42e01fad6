#include "common/config/config_edit.h"

#include "common/base/text.h"
#include "common/config/config_file.h"
#include "common/config/config_table.h"

#include <unistd.h>

/* A relative path is made absolute, since a file has no working folder. Variables and ~ stay. */
static const char *add_paths(const struct setting *setting, struct view typed, struct buffer *out)
{
    struct buffer expanded = {0};
    bool is_expanded = config_file_expand(typed, &expanded);
    bool is_absolute = config_file_paths_are_absolute(buffer_view(&expanded));
    buffer_release(&expanded);
    if (is_expanded && is_absolute) {
        buffer_add(out, typed);
        return NULL;
    }
    struct config scratch = {0};
    void *field = config_field(&scratch, setting);
    if (setting->type->parse(typed, field))
        setting->type->show(field, out);
    config_release(&scratch);
    return view_contains(buffer_view(out), view_of_string("$"))
               ? "expected absolute paths, and variables that are set"
               : NULL;
}

/* Quotes keep a # from starting a comment. */
static void add_quoted(const struct buffer *value, struct buffer *out)
{
    const char *text = buffer_string(value);
    const char *quote = !strpbrk(text, "#'\"") ? "" : strchr(text, '"') ? "'" : "\"";
    buffer_printf(out, "%s%s%s", quote, text, quote);
}

/* The value on the last line for the setting, which is the line that counts. It may be empty. */
static struct view find_value(size_t index, struct view text)
{
    struct config_file file = {.rest = text};
    struct view found = {0};
    for (struct view name, value; config_file_next(&file, &name, &value);)
        if (value.data && config_find(name) == index)
            found = value;
    return found;
}

static void put_value(size_t index, struct view old_text, struct view value, struct buffer *out)
{
    struct view old = find_value(index, old_text);
    if (old.size) {
        size_t start = (size_t)(old.data - old_text.data), end = start + old.size;
        buffer_add(out, view_of(old_text.data, start));
        buffer_add(out, value);
        buffer_add(out, view_of(old_text.data + end, old_text.size - end));
        return;
    }
    buffer_add(out, old_text);
    if (old_text.size && old_text.data[old_text.size - 1] != '\n')
        buffer_add_string(out, "\n");
    for (const char *at = config_name(index) + strlen("JITLENS_"); *at; at++)
        buffer_printf(out, "%c", text_lower((uint8_t)*at));
    buffer_printf(out, " = %.*s\n", (int)value.size, (const char *)value.data);
}

static const char *edit_file(size_t index, struct view value, struct buffer *text)
{
    struct buffer faults = {0};
    struct config_file file;
    bool is_open = config_file_open(&file, CONFIG_FILE_USER, &faults);
    put_value(index, buffer_view(&file.text), value, text);
    const char *fault = NULL;
    if (!file.path.size)
        fault = "neither HOME nor XDG_CONFIG_HOME names a folder";
    else if (file.is_ignored || (!is_open && access(buffer_string(&file.path), F_OK) == 0))
        fault = "your file of settings is one that jitlens ignores";
    else if (!view_equal(find_value(index, buffer_view(text)), value))
        fault = "a line of the file cannot hold this value";
    config_file_release(&file);
    buffer_release(&faults);
    return fault;
}

void config_edit_path(struct buffer *path)
{
    config_file_locate(CONFIG_FILE_USER, path);
}

const char *config_edit(size_t index, const char *value, struct buffer *text)
{
    const struct setting *setting = &config_table[index];
    if (setting->type == &config_type_checks)
        return "it can only be set in the environment";
    struct view typed = config_unwrap(view_of_string(value));
    if (!typed.size)
        return "the value is empty";
    struct buffer plain = {0}, quoted = {0};
    const char *fault = NULL;
    if (setting->type->names_files)
        fault = add_paths(setting, typed, &plain);
    else
        buffer_add(&plain, typed);
    add_quoted(&plain, &quoted);
    if (!fault)
        fault = edit_file(index, buffer_view(&quoted), text);
    buffer_release(&plain);
    buffer_release(&quoted);
    return fault;
}
