#include "shim/programs/module_id.h"

#include "common/base/text.h"

enum {
    HASH_DIGITS = 8
};

static bool is_hash_at(struct view text, size_t offset)
{
    struct view hash;
    return view_slice(text, offset, HASH_DIGITS + 1, &hash) && hash.data[HASH_DIGITS] == '_' &&
           strspn((const char *)hash.data, "0123456789abcdef") == HASH_DIGITS;
}

/* The size of a length and a name, such as "4_a_cu_" for a.cu; 0 if there is none at `offset`. */
static size_t measure_name_at(struct view text, size_t offset)
{
    size_t length = 0;
    size_t end = offset;
    while (end - offset < 3 && text_is_digit((uint8_t)view_integer(text, end, 1)))
        length = 10 * length + view_integer(text, end++, 1) - '0';
    bool is_name = length && view_integer(text, end, 1) == '_';
    for (size_t i = 0; is_name && i <= length; i++)
        is_name = text_is_word_character((uint8_t)view_integer(text, end + 1 + i, 1));
    return is_name && text.data[end + 1 + length] == '_' ? end + length + 2 - offset : 0;
}

enum module_id module_id_in(struct view output)
{
    enum module_id found = MODULE_ID_ABSENT;
    for (size_t at = 0; at < output.size && found != MODULE_ID_RANDOM; at++) {
        if (output.data[at] != '_' || !is_hash_at(output, at + 1))
            continue;
        size_t name = at + 1 + HASH_DIGITS + 1;
        size_t rest = name + measure_name_at(output, name);
        bool has_pid = is_hash_at(output, rest) &&
                       text_is_digit((uint8_t)view_integer(output, rest + HASH_DIGITS + 1, 1));
        if (rest > name)
            found = has_pid ? MODULE_ID_RANDOM : MODULE_ID_OF_PATH;
    }
    return found;
}
