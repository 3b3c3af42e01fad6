/* A placeholder is a NUL and then the number of a name. */
#include "shim/programs/file_names.h"

#include "common/base/text.h"
#include "common/deps/movable_folder.h"

/* The paths of the files come first, then their last components, and then these. */
enum {
    SOURCE_FOLDER = 2 * COMMAND_MAX_FILES,
    REAL_NUL,
    NAME_COUNT
};

bool file_names_is_temporary_of_nvcc(const char *path)
{
    return view_starts_with(view_of_string(basename(path)), view_of_string(NVCC_TEMPORARY_PREFIX));
}

bool file_names_is_replaced(const char *path)
{
    return file_names_is_temporary_of_nvcc(path) || movable_folder_is_candidate(path);
}

/* Whether the path is part of an option or of the source's name. A message that shows it may then
 * be quoting those, so it must not be replaced. */
static bool is_spelt_in_key(const struct command *command, const char *path)
{
    return view_contains(buffer_view(&command->options), view_of_string(path)) ||
           (command->compiler->preprocesses && strstr(command->source, path));
}

/* A number that stands for nothing gets an empty name. */
static void list_names(const struct program *program, bool only_replaced,
                       struct view names[NAME_COUNT])
{
    for (size_t i = 0; i < COMMAND_MAX_FILES; i++) {
        const char *path = i < program->command.file_count ? program->command.files[i].path : "";
        bool is_in_key = is_spelt_in_key(&program->command, path);
        names[i] = view_of_string(
            !only_replaced || (file_names_is_replaced(path) && !is_in_key) ? path : "");
        names[COMMAND_MAX_FILES + i] = view_of_string(
            !only_replaced || file_names_is_temporary_of_nvcc(path) ? basename(path) : "");
    }
    names[SOURCE_FOLDER] = view_of_string(program->source_folder);
    names[REAL_NUL] = view_of("", 1);
}

static bool is_part_of_name(uint64_t character)
{
    return text_is_word_character((uint8_t)character) || character == '-' || character == '.';
}

/* Whether `name` stands at that offset as a whole name, as "kernel" does not in "kernel.cu". A full
 * stop that ends a sentence is no part of it. nvcc also builds longer names from temporary ones. */
static bool stands_at(struct view name, struct view text, size_t offset)
{
    struct view found;
    if (!name.size || !view_slice(text, offset, name.size, &found) || !view_equal(found, name))
        return false;
    if (!*name.data || view_contains(name, view_of_string(NVCC_TEMPORARY_PREFIX)))
        return true;
    size_t end = offset + name.size;
    end += view_integer(text, end, 1) == '.';
    return !(offset && is_part_of_name(text.data[offset - 1])) &&
           !is_part_of_name(view_integer(text, end, 1));
}

/* The longest name that stands at the offset, or NAME_COUNT. */
static uint8_t match(const struct view names[NAME_COUNT], struct view text, size_t offset)
{
    uint8_t best = NAME_COUNT;
    for (size_t i = 0; i < NAME_COUNT; i++)
        if (stands_at(names[i], text, offset) &&
            (best == NAME_COUNT || names[i].size > names[best].size))
            best = (uint8_t)i;
    return best;
}

void file_names_hide(const struct program *program, struct view text, struct buffer *out)
{
    struct view names[NAME_COUNT];
    bool starts_a_name[UINT8_MAX + 1] = {0};
    list_names(program, true, names);
    for (size_t i = 0; i < NAME_COUNT; i++)
        starts_a_name[view_integer(names[i], 0, 1)] = true;
    for (size_t at = 0; at < text.size;) {
        uint8_t number = starts_a_name[text.data[at]] ? match(names, text, at) : NAME_COUNT;
        bool is_name = number != NAME_COUNT;
        buffer_add(out, is_name ? view_of((uint8_t[]){0, number}, 2) : view_of(text.data + at, 1));
        at += is_name ? names[number].size : 1;
    }
}

void file_names_fill_in(const struct program *program, struct view stored, struct buffer *out)
{
    struct view names[NAME_COUNT];
    list_names(program, false, names);
    for (struct cursor rest = {.rest = stored}; rest.rest.size && !rest.failed;) {
        buffer_add(out, cursor_take(&rest, strnlen((const char *)rest.rest.data, rest.rest.size)));
        if (rest.rest.size)
            buffer_add(out, names[view_integer(cursor_take(&rest, 2), 1, 1) % NAME_COUNT]);
    }
}
