#include "tools/report/choices.h"

#include "common/base/text.h"
#include "tools/commands.h"

#include <ctype.h>

bool choices_next(struct view *rest, struct view *item)
{
    struct cursor cursor = {.rest = *rest};
    *item = view_of(NULL, 0);
    while (cursor.rest.size && !item->size) {
        size_t size = 0;
        while (size < cursor.rest.size && cursor.rest.data[size] != ',' &&
               !text_is_space(cursor.rest.data[size]))
            size++;
        *item = cursor_take(&cursor, size);
        cursor_take(&cursor, cursor.rest.size ? 1 : 0);
    }
    *rest = cursor.rest;
    return item->size > 0;
}

static bool is_name(struct view item, const char *name)
{
    if (item.size != strlen(name))
        return false;
    for (size_t i = 0; i < item.size; i++)
        if ((item.data[i] == '-' ? '_' : tolower(item.data[i])) != name[i])
            return false;
    return true;
}

static int refuse(const char *option, struct view item, const char *const *names, size_t count)
{
    struct buffer expected = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&expected, "%s%s", i ? ", " : "", names[i]);
    int exit_code =
        command_error("%s has '%.*s', expected some of %s", option, (int)item.size,
                      item.size ? (const char *)item.data : "", buffer_string(&expected));
    buffer_release(&expected);
    return exit_code;
}

int choices_parse(const char *option, const char *list, const char *const *names, size_t count,
                  unsigned *chosen)
{
    struct view rest = view_of_string(list);
    struct view item;
    bool any = false;
    for (; choices_next(&rest, &item); any = true) {
        size_t i = 0;
        while (i < count && !is_name(item, names[i]))
            i++;
        if (i == count)
            return refuse(option, item, names, count);
        *chosen |= 1U << i;
    }
    return any ? EXIT_FINE : refuse(option, item, names, count);
}
