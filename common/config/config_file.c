#include "common/config/config_file.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 64 * 1024
};

static bool try_path(struct config_file *file, struct view folder, const char *name,
                     struct stat *status)
{
    buffer_truncate(&file->path, 0);
    if (!view_starts_with(folder, view_of_string("/")))
        return false;
    buffer_add(&file->path, folder);
    buffer_add_string(&file->path, name);
    return !file->path.failed && (stat(buffer_string(&file->path), status) == 0 ||
                                  lstat(buffer_string(&file->path), status) == 0);
}

static bool find(struct config_file *file, enum config_file_place place, struct stat *status)
{
    static const char in_xdg[] = "/jitlens/jitlens.conf";
    if (place == CONFIG_FILE_SYSTEM)
        return try_path(file, view_of_string("/etc"), "/jitlens.conf", status);
    if (place == CONFIG_FILE_USER) {
        struct view folder = view_of_string(secure_getenv("XDG_CONFIG_HOME"));
        return view_starts_with(folder, view_of_string("/"))
                   ? try_path(file, folder, in_xdg, status)
                   : try_path(file, view_of_string(secure_getenv("HOME")),
                              "/.config/jitlens/jitlens.conf", status);
    }
    struct view folders = view_of_string(secure_getenv("XDG_CONFIG_DIRS"));
    if (!folders.size)
        folders = view_of_string("/etc/xdg");
    for (struct view folder; text_next_field(&folders, ':', &folder);)
        if (try_path(file, folder, in_xdg, status))
            return true;
    return false;
}

void config_file_add_place(const struct config_file *file, struct buffer *out)
{
    buffer_add(out, buffer_view(&file->path));
    if (file->line)
        buffer_printf(out, ":%u", file->line);
    buffer_add_string(out, ": ");
}

void config_file_warn(const struct config_file *file, const char *message)
{
    struct buffer line = {0};
    config_file_add_place(file, &line);
    buffer_add_string(&line, message);
    file_warn(buffer_string(&line));
    buffer_printf(file->faults, "%s\n", buffer_string(&line));
    buffer_release(&line);
}

/* NULL, or why the file is refused. It must be safe, since it chooses where code comes from. */
static const char *read_if_safe(struct config_file *file, enum config_file_place place,
                                const struct stat *status)
{
    if (S_ISLNK(status->st_mode))
        return "ignored, since the link leads nowhere";
    if (status->st_mode & S_IWOTH)
        return "ignored, since anyone can write to it";
    if (place == CONFIG_FILE_USER && status->st_uid != geteuid() && status->st_uid != 0)
        return "ignored, since another user owns it";
    if (!file_read(buffer_string(&file->path), MAX_FILE_BYTES, &file->text))
        return errno == EFBIG ? "ignored, since it is over 64 KiB" : "cannot be read";
    if (file->text.size && memchr(file->text.data, '\0', file->text.size))
        return "ignored, since it is not UTF-8 text";
    return NULL;
}

/* A lone carriage return ends a line too, or a comment would swallow the lines after it. */
static void end_lines_at_lone_returns(struct buffer *text)
{
    for (size_t i = 0; i + 1 < text->size; i++)
        if (text->data[i] == '\r' && text->data[i + 1] != '\n' && text->data[i + 1] != '\r')
            text->data[i] = '\n';
}

void config_file_locate(enum config_file_place place, struct buffer *path)
{
    struct config_file file = {0};
    struct stat status;
    find(&file, place, &status);
    *path = file.path;
}

bool config_file_open(struct config_file *file, enum config_file_place place, struct buffer *faults)
{
    *file = (struct config_file){.faults = faults};
    struct stat status;
    if (!find(file, place, &status) || S_ISCHR(status.st_mode)) /* A link to /dev/null masks it. */
        return false;
    const char *fault = read_if_safe(file, place, &status);
    if (fault)
        config_file_warn(file, fault);
    file->is_ignored = fault != NULL;
    end_lines_at_lone_returns(&file->text);
    file->rest = buffer_view(&file->text);
    return !fault;
}

void config_file_release(struct config_file *file)
{
    buffer_release(&file->path);
    buffer_release(&file->text);
}

/* A comment starts a line, or follows a blank outside quotes. */
static struct view without_comment(struct view line)
{
    uint8_t quote = 0;
    for (size_t i = 0; i < line.size; i++) {
        uint8_t character = line.data[i];
        if (character == quote || (!quote && (character == '"' || character == '\'')))
            quote = quote ? 0 : character;
        else if (!quote && character == '#' && (i == 0 || text_is_space(line.data[i - 1])))
            return text_trim(view_of(line.data, i));
    }
    return view_starts_with(line, view_of_string(";")) ? (struct view){0} : line;
}

bool config_file_next(struct config_file *file, struct view *name, struct view *value)
{
    for (struct view line; text_next_field(&file->rest, '\n', &line);) {
        file->line++;
        line = without_comment(text_trim(line));
        if (view_starts_with(line, view_of_string("export ")))
            text_next_word(&line, name);
        if (view_contains(line, view_of_string("=")) && text_next_field(&line, '=', name)) {
            *name = text_trim(*name);
            *value = line.size ? text_trim(line) : view_of_string("");
            return true;
        }
        *name = line;
        *value = (struct view){0};
        if (line.size)
            return true;
    }
    return false;
}

bool config_file_names(struct view typed, const char *variable)
{
    char name[64];
    if (!typed.size || typed.size > sizeof(name))
        return false;
    for (size_t i = 0; i < typed.size; i++)
        name[i] = (char)(typed.data[i] == '-' ? '_' : typed.data[i]);
    return text_is_word(view_of(name, typed.size), variable) ||
           text_is_word(view_of(name, typed.size), variable + strlen("JITLENS_"));
}

/* Adds the value of the variable whose name `in` starts with, just after the $. */
static bool add_variable(struct cursor *in, struct buffer *out)
{
    bool has_braces = view_starts_with(in->rest, view_of_string("{"));
    cursor_take(in, has_braces);
    char name[128] = "";
    for (size_t i = 0; i + 1 < sizeof(name) && in->rest.size &&
                       (isalnum(*in->rest.data) || *in->rest.data == '_');
         i++)
        name[i] = (char)view_integer(cursor_take(in, 1), 0, 1);
    if (has_braces && !view_equal(cursor_take(in, 1), view_of_string("}")))
        return false;
    const char *value = secure_getenv(name);
    if (value && *value)
        buffer_add_string(out, value);
    else if (strcmp(name, "UID") == 0) /* Shells do not export it. */
        buffer_printf(out, "%u", (unsigned)geteuid());
    else
        return false;
    return true;
}

bool config_file_expand(struct view text, struct buffer *out)
{
    for (struct cursor in = {.rest = text}; in.rest.size;) {
        struct view character = cursor_take(&in, 1);
        if (!view_equal(character, view_of_string("$")))
            buffer_add(out, character);
        else if (!add_variable(&in, out))
            return false;
    }
    return !out->failed;
}

bool config_file_paths_are_absolute(struct view paths)
{
    for (struct view path; text_next_field(&paths, ':', &path);) {
        path = text_trim(path);
        if (path.size && *path.data != '/' && *path.data != '~' && !text_means_none(path))
            return false;
    }
    return true;
}
