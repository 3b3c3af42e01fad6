/* The engine's one export, which gives libjitlens.so the table of handlers. */
#include "common/base/file.h"
#include "shim/engine/engine.h"

__attribute__((visibility("default"))) const struct engine_api *
jitlens_engine_start(const char *version, const struct preload_api *preload)
{
#define AS_HANDLER(family, name, ...) engine_##name,
    static const struct engine_api handlers = {engine_checks_tensor_maps, engine_before_unregister,
                                               engine_start_program, ENGINE_HOOKS(AS_HANDLER)};
    if (strcmp(version, ENGINE_VERSION) != 0) {
        file_warn("switched off: libjitlens.so and its engine come from different builds");
        return NULL;
    }
    file_warnings_are_off = *preload->warnings_are_off;
    return engine_start(preload) ? &handlers : NULL;
}
