/* What nvJitLink and libNVVM share: options as words, variables, and outputs behind getters. */
#pragma once

#include "shim/link/link.h"
#include "shim/real/link_library.h"

struct toolkit_link {
    struct link link;
    struct link_library *library; /* NULL only in a bypass. */
    unsigned wanted_outputs;      /* A bit for each output to store, besides the logs. */
    unsigned prints_before;       /* print_count before the real call. */
};

/* For link_api.known_names. */
#define TOOLKIT_EXPORT_AS_WORD(hook, symbol, version) " " #symbol
#define TOOLKIT_HOOK_AS_WORDS(family, name, ...) family##_EXPORTS(TOOLKIT_EXPORT_AS_WORD, name)

/* Calls link_new, and starts the key that link_created finishes. */
struct toolkit_link *toolkit_new(const struct link_adapter *adapter, const struct link_api *api,
                                 const struct call *call, struct key *key);

/* Starts to watch what the library prints and which variables it reads. False if it cannot. */
bool toolkit_watch(struct link_library *library);

/* Makes the link a bypass if compiler_state_check gives a reason. `link` may be NULL. */
void toolkit_check_state(struct link *link, size_t count, const char *const *options);

/* Sets the link's options. If one of them cannot be cached, the link becomes a bypass. */
void toolkit_set_options(struct link *link, size_t count, const char *const *options);

/* For link_adapter. */
void toolkit_before_capture(struct link *link);
enum reason toolkit_capture(struct link *link, struct link_step *step);

/* The getters' handlers. `link` may be NULL. */
int toolkit_get_size(struct link *link, const struct call *call, enum link_output output,
                     void *handle, size_t *size);
int toolkit_get(struct link *link, const struct call *call, enum link_output output, void *handle,
                void *out);

#define TOOLKIT_GETTERS(adapter, name, output)                                              \
    int engine_##name##Size(const struct call *call, void *handle, size_t *size)            \
    {                                                                                       \
        return toolkit_get_size(link_find(&(adapter), handle), call, output, handle, size); \
    }                                                                                       \
    int engine_##name(const struct call *call, void *handle, void *out)                     \
    {                                                                                       \
        return toolkit_get(link_find(&(adapter), handle), call, output, handle, out);       \
    }
