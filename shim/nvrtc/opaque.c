#include "shim/nvrtc/opaque.h"

#include "common/base/array.h"
#include "common/cache/entry/key.h"
#include "shim/engine/owner.h"

enum {
    ARGUMENT_CALLBACK = 1,
    ARGUMENT_CALLBACK_DATA = 2
};

/* Add a library only once tests/gpu/test_cudnn.py, or a test like it, has compared its served
 * cubins with real ones. A file's name may go on with the rest of its version. */
static const char *const proven_libraries[] = {"libcudnn_engines_runtime_compiled.so.9"};

static bool has_proven_shape(struct nvrtc_private_arguments arguments)
{
    return arguments.count == 2 && arguments.kinds[0] == ARGUMENT_CALLBACK &&
           arguments.kinds[1] == ARGUMENT_CALLBACK_DATA;
}

static bool is_proven(const struct owner *library)
{
    const char *file = basename(library->path);
    for (size_t i = 0; i < ARRAY_COUNT(proven_libraries); i++) {
        size_t length = strlen(proven_libraries[i]);
        if (strncmp(file, proven_libraries[i], length) == 0 &&
            (file[length] == '\0' || file[length] == '.'))
            return *library->id.text;
    }
    return false;
}

/* The callback's address identifies the library; the return address might be another interposer's.
 * The callback's data is on the caller's stack, so the key covers only whether there is any. */
enum reason nvrtc_opaque_identify(struct nvrtc_private_arguments arguments, struct digest *creator)
{
    if (!has_proven_shape(arguments))
        return REASON_UNSEEN_PROGRAM;
    const void *callback = arguments.values[0];
    const struct owner *library = owner_of(callback);
    if (!library || !is_proven(library))
        return REASON_UNPROVEN_CALLER;

    struct key key;
    key_init(&key, "nvrtc creator 1");
    key_add_string(&key, "library", library->id.text);
    key_add(&key, "kinds", view_of(arguments.kinds, (size_t)arguments.count * sizeof(int)));
    key_add_number(&key, "callback", (uintptr_t)callback - library->base);
    key_add_number(&key, "has data", arguments.values[1] != NULL);
    return key_finish(&key, creator) ? REASON_NONE : REASON_OUT_OF_MEMORY;
}

/* Line information holds the working folder, which the key leaves out. We cannot read the options,
 * so we look for line information in the cubin. */
enum reason nvrtc_opaque_check_cubin(struct view cubin)
{
    bool is_plain = cubin.size && !view_contains(cubin, view_of_string(".debug_line")) &&
                    !view_contains(cubin, view_of_string(".nv_debug_line"));
    return is_plain ? REASON_NONE : REASON_UNPROVEN_OUTPUT;
}
