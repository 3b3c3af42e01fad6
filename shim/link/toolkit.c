#include "shim/link/toolkit.h"

#include "common/base/array.h"
#include "common/host/loader.h"
#include "shim/engine/compiler_state.h"
#include "shim/engine/engine.h"
#include "shim/watch/print_count.h"
#include "shim/watch/variable_reads.h"

#include <stdlib.h>

/* These are in every key, for one of two reasons. The library may read the variable as it loads,
 * before we watch it. Or programs switch between its values, and each should keep its own entry. */
static const char *const keyed_variables[] = {"LIBNVVM_NVVM_VERSION", "LLVM_OVERRIDE_PRODUCER",
                                              "NVVM_IR_VER_CHK", "NV_NVVM_VERSION"};
static const char *const debug_variables[] = {"CAN_FINALIZE_DEBUG", "DUMP_KNOBS_TO_FILE",
                                              "NVJITLINK_TRACE_MESSAGES"};

/* Options are passed on to ptxas and LLVM, which have too many to list. One that contains any of
 * these words may use a file, print, or measure time. With -show-src, PTX quotes its sources. */
static const char *const side_effects[] = {
    "/",    "@",      "controls", "dump", "file",  "help", "jobserver", "keep", "knob",
    "optf", "output", "print",    "-src", "stats", "time", "trace",     "uidx", "-version"};

bool toolkit_watch(struct link_library *library)
{
    engine_lock();
    if (!library->is_watched)
        library->is_watched =
            print_count_include(&library->object) && variable_reads_include(&library->object);
    bool is_watched = library->is_watched;
    engine_unlock();
    return is_watched;
}

struct toolkit_link *toolkit_new(const struct link_adapter *adapter, const struct link_api *api,
                                 const struct call *call, struct key *key)
{
    struct toolkit_link *self = (struct toolkit_link *)link_new(adapter, call);
    if (!self)
        return NULL;
    struct link *link = &self->link;
    self->library = link_library_of(api, call->real);
    link->compiler = self->library ? self->library->name : api->title;
    link->identity = self->library ? self->library->id.text : "";
    if (!self->library && loader_is_busy()) {
        *engine.preload->has_missed_compiler = true;
        link_bypass(link, REASON_LOADER_BUSY);
    }
    if (!self->library || self->library->has_unseen_calls)
        link_bypass(link, REASON_LINK_UNKNOWN_LIBRARY);
    /* Watch from now on, since the library may read a variable only in its first call. */
    else if (!link->bypass)
        toolkit_watch(self->library);

    key_init(key, "toolkit link 3");
    key_add_string(key, api->title, link->identity);
    for (size_t i = 0; i < ARRAY_COUNT(keyed_variables); i++)
        key_add_string(key, keyed_variables[i], getenv(keyed_variables[i]));
    for (size_t i = 0; i < ARRAY_COUNT(debug_variables); i++)
        if (getenv(debug_variables[i]))
            link_bypass(link, REASON_LINK_DEBUG_VARIABLE);
    return self;
}

static enum reason check_option(const char *option)
{
    struct view name = view_of_string(option + strspn(option, "-"));
    if (view_equal(name, view_of_string("no-cache")))
        return REASON_LINK_NO_CACHE;
    if (view_starts_with(name, view_of_string("kernels-used=")) ||
        view_starts_with(name, view_of_string("variables-used=")))
        return REASON_NONE;
    for (size_t i = 0; i < ARRAY_COUNT(side_effects); i++)
        if (strstr(option, side_effects[i]))
            return REASON_LINK_SIDE_EFFECT;
    return view_starts_with(name, view_of_string("Xptxas=-o")) ? REASON_LINK_SIDE_EFFECT
                                                               : REASON_NONE;
}

void toolkit_check_state(struct link *link, size_t count, const char *const *options)
{
    struct link_library *library = link ? ((struct toolkit_link *)link)->library : NULL;
    if (library)
        link_bypass(link, compiler_state_check(&library->is_altered, count, options));
}

void toolkit_set_options(struct link *link, size_t count, const char *const *options)
{
    toolkit_check_state(link, count, options);
    buffer_truncate(&link->options, 0);
    for (size_t i = 0; i < count; i++) {
        if (!options || !options[i]) {
            link_bypass(link, REASON_UNKNOWN_OPTION);
            return;
        }
        link_bypass(link, check_option(options[i]));
        buffer_add(&link->options, view_of(options[i], strlen(options[i]) + 1));
    }
    if (link->options.failed)
        link_bypass(link, REASON_OUT_OF_MEMORY);
}
