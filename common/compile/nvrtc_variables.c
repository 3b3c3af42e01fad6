#include "common/compile/nvrtc_variables.h"

#include "common/base/buffer.h"

#include <stdlib.h>

const char *const nvrtc_keyed_variables[] = {"LLVM_OVERRIDE_PRODUCER",
                                             "NV_NVVM_VERSION",
                                             "NVRTC_APPEND_FLAGS",
                                             "NVRTC_DISABLE_PCH",
                                             "NVRTCWIZ",
                                             "NVVM_IR_VER_CHK",
                                             "DUMP_KNOBS_TO_FILE",
                                             NULL};

static const char *const folder_variables[] = {"PWD", "TMPDIR", "TEMP", "TMP", NULL};

static bool list_each(struct nvrtc_strings *list, const char *const *names)
{
    bool ok = true;
    for (; ok && *names; names++) {
        const char *value = getenv(*names);
        struct buffer text = {0};
        buffer_printf(&text, "%s%s%s", *names, value ? "=" : "", value ? value : "");
        ok = !text.failed && nvrtc_strings_add(list, 1, &(const char *){buffer_string(&text)});
        buffer_release(&text);
    }
    return ok;
}

bool nvrtc_variables_list(struct nvrtc_strings *list)
{
    return list_each(list, folder_variables) && list_each(list, nvrtc_keyed_variables);
}

static void adopt_if_among(const char *setting, const char *const *names)
{
    size_t length = strcspn(setting, "=");
    for (; *names; names++) {
        if (!view_equal(view_of(setting, length), view_of_string(*names)))
            continue;
        if (setting[length])
            setenv(*names, setting + length + 1, 1);
        else
            unsetenv(*names);
    }
}

void nvrtc_variables_adopt(const struct nvrtc_strings *list)
{
    for (size_t i = 0; i < list->count; i++) {
        adopt_if_among(list->items[i], folder_variables);
        adopt_if_among(list->items[i], nvrtc_keyed_variables);
    }
}
