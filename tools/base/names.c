#include "tools/base/names.h"

#include "tools/base/keyed_rows.h"

const char *name_of(const char *text)
{
    static struct keyed_rows names;
    if (!text)
        return NULL;
    char **name = keyed_rows_get(&names, view_of_string(text), sizeof(*name));
    if (!*name)
        *name = strdup(text);
    return *name;
}

const char *name_from_buffer(struct buffer *text)
{
    const char *name = text->size ? name_of(buffer_string(text)) : NULL;
    buffer_release(text);
    return name;
}
