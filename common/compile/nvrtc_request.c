#include "common/compile/nvrtc_request.h"

#include "common/base/array.h"

#include <stdlib.h>

bool nvrtc_strings_add(struct nvrtc_strings *strings, int count, const char *const *items)
{
    for (int i = 0; i < count; i++) {
        char *copy = items && items[i] ? strdup(items[i]) : NULL;
        char **added = copy ? ARRAY_PUSH(strings->items, strings->count) : NULL;
        if (!added) {
            free(copy);
            return false;
        }
        *added = copy;
    }
    return count >= 0;
}

bool nvrtc_request_any_text(const struct nvrtc_request *request,
                            bool (*test)(struct view text, void *context), void *context)
{
    const struct nvrtc_strings lists[] = {request->headers, request->header_names,
                                          request->expressions, request->options};
    for (size_t list = 0; list < ARRAY_COUNT(lists); list++)
        for (size_t i = 0; i < lists[list].count; i++)
            if (test(view_of_string(lists[list].items[i]), context))
                return true;
    return test(view_of_string(request->source), context);
}

void nvrtc_strings_release(struct nvrtc_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free((void *)strings->items);
}

void nvrtc_request_release(struct nvrtc_request *request)
{
    free(request->source);
    free(request->name);
    nvrtc_strings_release(&request->headers);
    nvrtc_strings_release(&request->header_names);
    nvrtc_strings_release(&request->expressions);
    nvrtc_strings_release(&request->options);
    *request = (struct nvrtc_request){0};
}
