#include "shim/nvrtc/folder.h"

#include "common/deps/movable_folder.h"

#include <stdlib.h>

enum {
    SHORTEST_DIGEST = 32,
    LONGEST_DIGEST = 64
};

static bool own_text_uses_folder(struct view text, void *folder)
{
    return movable_folder_is_used_by_text(folder, text);
}

char *nvrtc_folder_if_movable(const struct nvrtc_request *request)
{
    const char *name = request->name;
    if (!name || !movable_folder_is_candidate(name))
        return NULL;
    char *folder = strndup(name, (size_t)(strrchr(name, '/') - name));
    if (folder && !nvrtc_request_any_text(request, own_text_uses_folder, folder))
        return folder;
    free(folder);
    return NULL;
}

char *nvrtc_digest_if_movable(const struct nvrtc_request *request)
{
    const char *file = basename(request->name);
    size_t length = strspn(file, "0123456789abcdef");
    /* NVRTC looks at the program's own file only to apply #pragma once to it. */
    if (length < SHORTEST_DIGEST || length > LONGEST_DIGEST || file[length] != '.' ||
        (strstr(request->source, "ragma") && strstr(request->source, "once")))
        return NULL;
    char *digest = strndup(file, length);
    if (digest && !nvrtc_request_any_text(request, own_text_uses_folder, digest))
        return digest;
    free(digest);
    return NULL;
}

void nvrtc_folder_replace(struct buffer *log, struct view from, struct view to)
{
    for (size_t done = 0; from.size && done < log->size;) {
        uint8_t *at = memmem(log->data + done, log->size - done, from.data, from.size);
        if (!at)
            break;
        memcpy(at, to.data, to.size);
        done = (size_t)(at - log->data) + to.size;
    }
}
