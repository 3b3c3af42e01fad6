#include "tests/fake/driver.h"

#include "common/base/text.h"

#include <stdio.h>

static void add_flag(CUjit_option name, unsigned value, struct buffer *flags)
{
    if (name == CU_JIT_MAX_REGISTERS)
        buffer_printf(flags, " --maxrregcount %u", value);
    else if (name == CU_JIT_THREADS_PER_BLOCK && value)
        buffer_printf(flags, " --maxrregcount %u", value <= 256 ? 255 : 65536 / value);
    else if (name == CU_JIT_OPTIMIZATION_LEVEL)
        buffer_printf(flags, " -O%u", value);
    else if (name == CU_JIT_GENERATE_DEBUG_INFO && value)
        buffer_add_string(flags, " -g");
    else if (name == CU_JIT_GENERATE_LINE_INFO && value)
        buffer_add_string(flags, " -lineinfo");
    else if (name == CU_JIT_LOG_VERBOSE && value)
        buffer_add_string(flags, " -v");
    else if (name == CU_JIT_CACHE_MODE && value)
        buffer_add_string(flags, value == CU_JIT_CACHE_OPTION_CG ? " -dlcm=cg" : " -dlcm=ca");
    else if (name == CU_JIT_POSITION_INDEPENDENT_CODE)
        buffer_printf(flags, " --position-independent-code=%s", value ? "true" : "false");
    else if (name == CU_JIT_OVERRIDE_DIRECTIVE_VALUES && value)
        buffer_add_string(flags, " --override-directive-values");
    else if (name == CU_JIT_MIN_CTA_PER_SM && value)
        buffer_printf(flags, " --minnctapersm=%u", value);
    else if (name == CU_JIT_MAX_THREADS_PER_BLOCK && value)
        buffer_printf(flags, " --maxntid=%u", value);
}

static void **find_value(struct jit_options options, CUjit_option name)
{
    for (unsigned i = 0; i < options.count; i++) {
        if (options.names[i] == name)
            return &options.values[i];
    }
    return NULL;
}

/* CUDA 13.1 added CU_JIT_BINARY_LOADER_THREAD_COUNT, which is 35. */
static unsigned option_count(void)
{
    return fake_setting("FAKE_CUDA_VERSION", CUDA_VERSION) >= 13010 ? 36 : 35;
}

CUresult options_to_flags(struct jit_options options, struct buffer *flags)
{
    if (options.count && (!options.names || !options.values))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < options.count; i++) {
        CUjit_option name = options.names[i];
        unsigned value = (unsigned)(uintptr_t)options.values[i];
        if (name >= option_count() || (name == CU_JIT_MAX_REGISTERS && !value))
            return CUDA_ERROR_INVALID_VALUE;
        if (find_value(options, name) == &options.values[i]) /* Of repeats, the first wins. */
            add_flag(name, value, flags);
    }
    return CUDA_SUCCESS;
}

uintptr_t options_value(struct jit_options options, CUjit_option name)
{
    void **value = find_value(options, name);
    return value ? (uintptr_t)*value : 0;
}

/* An output takes the low 32 bits of its slot. A log that is cut short counts its NUL. */
static void answer_log(void **buffer, void **size, struct view log)
{
    uint32_t capacity = size ? (uint32_t)(uintptr_t)*size : 0;
    if (!buffer || !*buffer || !capacity)
        return;
    uint32_t used = log.size < capacity ? (uint32_t)log.size : capacity;
    snprintf(*buffer, capacity, "%.*s", (int)used, used ? (const char *)log.data : "");
    memcpy((void *)size, &used, sizeof(used));
}

void options_answer(struct jit_options options, CUresult result, const struct tool_output *output)
{
    struct view log = text_trim(buffer_view(&output->log));
    struct view none = {0};
    answer_log(find_value(options, CU_JIT_INFO_LOG_BUFFER),
               find_value(options, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES), result ? none : log);
    answer_log(find_value(options, CU_JIT_ERROR_LOG_BUFFER),
               find_value(options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES), result ? log : none);
    void **wall_time = find_value(options, CU_JIT_WALL_TIME);
    float elapsed_ms = (float)output->runs;
    if (wall_time)
        memcpy((void *)wall_time, &elapsed_ms, sizeof(elapsed_ms));
}
