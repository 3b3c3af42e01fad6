#include "tests/fake/driver.h"

#include "common/base/array.h"

#include <stdlib.h>

CUresult code_init(struct code *code, struct jit_options options)
{
    CUresult result = options_to_flags(options, &code->flags);
    if (result != CUDA_SUCCESS)
        return result;
    code->target = device_target();
    code->requested_sm = (unsigned)options_value(options, CU_JIT_TARGET);
    return CUDA_SUCCESS;
}

void code_release(struct code *code)
{
    for (size_t i = 0; i < code->input_count; i++) {
        buffer_release(&code->inputs[i].payload);
        buffer_release(&code->inputs[i].flags);
        buffer_release(&code->inputs[i].cache_key);
    }
    free(code->inputs);
    buffer_release(&code->flags);
    tool_output_release(&code->output);
}

/* Spelt as driver 580 spells it. */
static void make_cache_key(const struct code *code, enum image_format format,
                           const struct image_entry *entry, struct code_input *input)
{
    struct buffer *key = &input->cache_key;
    buffer_printf(key, "%sHOST64sm_%u", driver_build_time, code->target.sm);
    buffer_add(key, buffer_view(&input->payload));
    size_t size = entry->size_bytes + 1;
    if (format == IMAGE_FATBIN && entry->packing == PACKING_PLAIN)
        size += -size % 8;
    for (size -= input->payload.size; size > 0; size--)
        buffer_add(key, view_of("", 1));
    buffer_add_string(key, code->flags.size ? buffer_string(&code->flags) : " ");
    if (code->needs_link)
        buffer_add_string(key, "-c");
    buffer_add(key, entry->options);
}

static CUresult add_entry(struct code *code, enum image_format format,
                          const struct image_entry *entry)
{
    if (code->requested_sm && code->requested_sm != code->target.sm)
        return entry->kind == CODE_PTX ? CUDA_ERROR_INVALID_SOURCE : CUDA_ERROR_NO_BINARY_FOR_GPU;
    struct code_input *input = ARRAY_PUSH(code->inputs, code->input_count);
    if (!input || image_unpack(entry, &input->payload) != REASON_NONE)
        return CUDA_ERROR_INVALID_IMAGE;
    input->is_ptx = entry->kind == CODE_PTX;
    struct view compile_only = view_of_string("--compile-only");
    struct arch target = {code->target.sm, entry->arch.suffix};
    buffer_printf(&input->flags, "-arch %s %s", image_arch_text(CODE_SASS, target).text,
                  code->needs_link && !view_contains(entry->options, compile_only) ? "-c" : "");
    buffer_printf(&input->flags, "%s ", buffer_string(&code->flags));
    buffer_add(&input->flags, entry->options);
    make_cache_key(code, format, entry, input);
    return CUDA_SUCCESS;
}

static CUresult add_image(struct code *code, const void *pointer)
{
    struct image image;
    if (image_parse_pointer(&image, pointer) != REASON_NONE)
        return CUDA_ERROR_INVALID_IMAGE;
    struct selection selection = select_entry(&image, &code->target);
    unsigned result = fake_setting("FAKE_CUDA_RESULT", (unsigned)selection.result);
    if (image.format == IMAGE_CUBIN)
        result = fake_setting("FAKE_CUDA_CUBIN_RESULT", result);
    if (result == CUDA_SUCCESS)
        result = selection.entry ? add_entry(code, image.format, selection.entry)
                                 : CUDA_ERROR_INVALID_IMAGE;
    image_release(&image);
    return (CUresult)result;
}

CUresult code_add(struct code *code, const void *image)
{
    struct image_wrapper wrapper;
    if (!image_unwrap(image, &wrapper))
        return add_image(code, image);
    if (!wrapper.link_inputs)
        return add_image(code, wrapper.container);

    /* The main container holds the linked SASS, if the program was built with any that fits. */
    if (add_image(code, wrapper.container) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    code->needs_link = true;
    CUresult result = CUDA_SUCCESS;
    for (const void *const *input = wrapper.link_inputs; *input && !result; input++)
        result = add_image(code, *input);
    return result;
}

static CUresult link_cubins(struct code *code, const struct buffer *cubins)
{
    struct buffer flags = {0};
    buffer_printf(&flags, "-arch sm_%u", code->target.sm);
    bool linked = toolkit_run("nvlink", buffer_view(&flags), cubins, code->input_count, ".cubin",
                              &code->output);
    buffer_release(&flags);
    return linked ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static CUresult build_input(const struct code_input *input, struct tool_output *output)
{
    if (input->is_ptx)
        return jit_compile(input, output);
    buffer_add(&output->cubin, buffer_view(&input->payload));
    return CUDA_SUCCESS;
}

CUresult code_build(struct code *code)
{
    if (!code->input_count)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (!code->needs_link)
        return build_input(code->inputs, &code->output);

    struct buffer *cubins = fake_allocate(code->input_count * sizeof(*cubins));
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < code->input_count && !result; i++) {
        result = build_input(&code->inputs[i], &code->output);
        cubins[i] = code->output.cubin;
        code->output.cubin = (struct buffer){0};
    }
    if (result == CUDA_SUCCESS)
        result = link_cubins(code, cubins);
    for (size_t i = 0; i < code->input_count; i++)
        buffer_release(&cubins[i]);
    free(cubins);
    return result;
}
