#include "shim/nvrtc/result.h"

#include "common/base/text.h"
#include "common/deps/movable_folder.h"
#include "shim/nvrtc/folder.h"

static const char *const part_names[NVRTC_OUTPUT_COUNT] = {
    [NVRTC_OUTPUT_PTX] = "ptx",       [NVRTC_OUTPUT_CUBIN] = "cubin",
    [NVRTC_OUTPUT_LTO_IR] = "lto_ir", [NVRTC_OUTPUT_OPTIX_IR] = "optix_ir",
    [NVRTC_OUTPUT_LOG] = "log",
};

static bool fetch_output(struct buffer *copy, const struct nvrtc_library *library,
                         nvrtcProgram handle, enum nvrtc_output output)
{
    size_t size = 0;
    if (!library->outputs[output].get_size || !library->outputs[output].get ||
        library->outputs[output].get_size(handle, &size) != NVRTC_SUCCESS)
        return false;
    char *bytes = size ? (char *)buffer_extend(copy, size) : NULL;
    return !size || (bytes && library->outputs[output].get(handle, bytes) == NVRTC_SUCCESS);
}

bool nvrtc_result_fetch(struct nvrtc_result *result, const struct nvrtc_library *library,
                        nvrtcProgram handle, const struct nvrtc_strings *expressions)
{
    for (enum nvrtc_output output = 0; output < NVRTC_OUTPUT_COUNT; output++) {
        if (nvrtc_result_has(result, output) &&
            !fetch_output(&result->copies[output], library, handle, output))
            return false;
        result->outputs[output] = buffer_view(&result->copies[output]);
    }
    for (size_t i = 0; i < expressions->count; i++) {
        const char *name = NULL;
        if (!library->get_lowered_name ||
            library->get_lowered_name(handle, expressions->items[i], &name) != NVRTC_SUCCESS ||
            !name)
            return false;
        buffer_add(&result->names_copy, view_of(name, strlen(name) + 1));
    }
    result->lowered_names = buffer_view(&result->names_copy);
    return !result->names_copy.failed;
}

static bool rename_in_log(struct buffer *log, struct view earlier, const char *present)
{
    if (present && earlier.size == strlen(present))
        nvrtc_folder_replace(log, earlier, view_of_string(present));
    return !present || earlier.size == strlen(present);
}

bool nvrtc_result_adopt(struct nvrtc_result *result, const struct entry *entry, const char *folder,
                        const char *digest)
{
    result->entry = *entry;
    result->lowered_names = entry_part(entry, "names");
    for (enum nvrtc_output output = 0; output < NVRTC_OUTPUT_COUNT; output++) {
        result->outputs[output] = entry_part(entry, part_names[output]);
        if (nvrtc_result_has(result, output) && !result->outputs[output].data)
            return false;
    }
    if (!folder)
        return true;
    struct buffer *log = &result->copies[NVRTC_OUTPUT_LOG];
    buffer_add(log, result->outputs[NVRTC_OUTPUT_LOG]);
    result->outputs[NVRTC_OUTPUT_LOG] = buffer_view(log);
    return rename_in_log(log, entry_part(entry, "folder"), folder) &&
           rename_in_log(log, entry_part(entry, "digest"), digest) && !log->failed;
}

void nvrtc_result_add_parts(const struct nvrtc_result *result, const char *folder,
                            const char *digest, struct entry *entry)
{
    for (enum nvrtc_output output = 0; output < NVRTC_OUTPUT_COUNT; output++)
        if (nvrtc_result_has(result, output))
            entry_add_part(entry, part_names[output], result->outputs[output]);
    entry_add_part(entry, "names", result->lowered_names);
    if (folder)
        entry_add_part(entry, "folder", view_of_string(folder));
    if (digest)
        entry_add_part(entry, "digest", view_of_string(digest));
}

const char *nvrtc_result_lowered_name(const struct nvrtc_result *result, size_t index)
{
    struct view rest = result->lowered_names;
    for (struct view name; text_next_field(&rest, '\0', &name); index--)
        if (index == 0)
            return (const char *)name.data;
    return NULL;
}

static bool log_depends_on(struct view log, const char *folder)
{
    struct buffer rest = {0};
    struct buffer blank = {0};
    buffer_add(&rest, log);
    buffer_printf(&blank, "%*s", (int)strlen(folder), "");
    if (!blank.failed)
        nvrtc_folder_replace(&rest, view_of_string(folder), buffer_view(&blank));
    bool depends = rest.failed || movable_folder_shows_in(folder, buffer_view(&rest));
    buffer_release(&rest);
    buffer_release(&blank);
    return depends;
}

bool nvrtc_result_depends_on(const struct nvrtc_result *result, const char *folder)
{
    for (enum nvrtc_output output = 0; output < NVRTC_OUTPUT_LOG; output++)
        if (movable_folder_shows_in(folder, result->outputs[output]))
            return true;
    return movable_folder_shows_in(folder, result->lowered_names) ||
           log_depends_on(result->outputs[NVRTC_OUTPUT_LOG], folder);
}

bool nvrtc_result_has_same_code(const struct nvrtc_result *a, const struct nvrtc_result *b)
{
    for (enum nvrtc_output output = 0; output < NVRTC_OUTPUT_LOG; output++)
        if (!view_equal(a->outputs[output], b->outputs[output]))
            return false;
    return view_equal(a->lowered_names, b->lowered_names);
}

void nvrtc_result_release(struct nvrtc_result *result)
{
    entry_release(&result->entry);
    for (enum nvrtc_output output = 0; output < NVRTC_OUTPUT_COUNT; output++)
        buffer_release(&result->copies[output]);
    buffer_release(&result->names_copy);
    *result = (struct nvrtc_result){0};
}
