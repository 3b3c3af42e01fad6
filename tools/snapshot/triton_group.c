#include "tools/snapshot/triton_group.h"

#include <cjson/cJSON.h>

bool triton_group_is_named(const char *file_name)
{
    return view_starts_with(view_of_string(file_name), view_of_string("__grp__"));
}

static void move_path(cJSON *path, const char *folder)
{
    const char *slash = strrchr(path->valuestring, '/');
    struct buffer moved = {0};
    buffer_printf(&moved, "%s%s%s", folder, *folder ? "/" : "",
                  slash ? slash + 1 : path->valuestring);
    cJSON_SetValuestring(path, buffer_string(&moved));
    buffer_release(&moved);
}

void triton_group_move(struct view group, const char *folder, struct buffer *out)
{
    cJSON *document = cJSON_ParseWithLength((const char *)group.data, group.size);
    cJSON *paths = cJSON_GetObjectItemCaseSensitive(document, "child_paths");
    for (cJSON *path = paths ? paths->child : NULL; path; path = path->next)
        if (cJSON_IsString(path))
            move_path(path, folder);
    char *text = paths ? cJSON_PrintUnformatted(document) : NULL;
    buffer_add(out, text ? view_of_string(text) : group);
    cJSON_free(text);
    cJSON_Delete(document);
}
