/* All that an application hands to NVRTC for one compile, as plain owned strings. */
#pragma once

#include "common/base/view.h"

struct nvrtc_strings {
    char **items;
    size_t count;
};

struct nvrtc_request {
    char *source;
    char *name; /* Or NULL. */
    struct nvrtc_strings headers, header_names;
    struct nvrtc_strings expressions;
    struct nvrtc_strings options;
};

/* Appends copies. False when memory runs out or a string is NULL. */
bool nvrtc_strings_add(struct nvrtc_strings *strings, int count, const char *const *items);

void nvrtc_strings_release(struct nvrtc_strings *strings);

/* Whether `test` is true of any text of the request, apart from the program's name. */
bool nvrtc_request_any_text(const struct nvrtc_request *request,
                            bool (*test)(struct view text, void *context), void *context);

void nvrtc_request_release(struct nvrtc_request *request);
