#include "shim/driver/jit_options.h"

#include "common/base/array.h"

/* Newer than some of the headers that we build with. */
enum {
    JIT_MIN_CTA_PER_SM = 31,
    JIT_MAX_THREADS_PER_BLOCK = 32,
    JIT_OVERRIDE_DIRECTIVE_VALUES = 33,
    JIT_SPLIT_COMPILE = 34,
    JIT_BINARY_LOADER_THREAD_COUNT = 35,
    JIT_TARGET_ACCELERATED = 0x10000
};

/* An option's value is written after `prefix`, or picks one of `choices`. */
static const struct spelling {
    unsigned name;
    const char *prefix;
    const char *choices[3];
} spellings[] = {
    {CU_JIT_GENERATE_DEBUG_INFO, .choices = {"", " -g"}},
    {CU_JIT_GENERATE_LINE_INFO, .choices = {"", " -lineinfo"}},
    {CU_JIT_OPTIMIZATION_LEVEL, .prefix = " -O"},
    {CU_JIT_MAX_REGISTERS, .prefix = " --maxrregcount "},
    {CU_JIT_CACHE_MODE, .choices = {"", " -dlcm=cg", " -dlcm=ca"}},
    {CU_JIT_POSITION_INDEPENDENT_CODE,
     .choices = {" --position-independent-code=false", " --position-independent-code=true"}},
    {JIT_MIN_CTA_PER_SM, .prefix = " --minnctapersm="},
    {JIT_MAX_THREADS_PER_BLOCK, .prefix = " --maxntid="},
    {JIT_OVERRIDE_DIRECTIVE_VALUES, .choices = {"", " --override-directive-values"}},
};

void **jit_options_slot(const struct jit_options *options, unsigned name)
{
    for (unsigned i = 0; options->names && options->values && i < options->count; i++)
        if (options->names[i] == name)
            return &options->values[i];
    return NULL;
}

/* The driver reads and writes only the low half of a slot. */
static uint32_t read_slot(void *const *slot)
{
    return (uint32_t)(uintptr_t)*slot;
}

static void write_number(const struct jit_options *options, CUjit_option name, uint32_t number)
{
    void **slot = jit_options_slot(options, name);
    if (slot && read_slot(slot) != number)
        memcpy(slot, &number, sizeof(number));
}

bool jit_options_number(const struct jit_options *options, CUjit_option name, uint32_t *number)
{
    void **slot = jit_options_slot(options, name);
    *number = slot ? read_slot(slot) : 0;
    return slot != NULL;
}

static bool is_understood(unsigned name, uint32_t value, unsigned sm)
{
    switch (name) {
    case CU_JIT_WALL_TIME:
    case CU_JIT_INFO_LOG_BUFFER:
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_ERROR_LOG_BUFFER:
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_LOG_VERBOSE:
    case CU_JIT_TARGET_FROM_CUCONTEXT:
    case JIT_SPLIT_COMPILE:
    case JIT_BINARY_LOADER_THREAD_COUNT:
        return true;
    case CU_JIT_TARGET:
        return value == sm || value == sm + JIT_TARGET_ACCELERATED;
    case CU_JIT_FALLBACK_STRATEGY:
        return value == CU_PREFER_PTX;
    default:
        for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
            if (spellings[i].name == name)
                return spellings[i].prefix ||
                       (value < ARRAY_COUNT(spellings[i].choices) && spellings[i].choices[value]);
        return false;
    }
}

enum reason jit_options_spell(const struct jit_options *options, unsigned sm, struct buffer *text)
{
    if (options->count && (!options->names || !options->values))
        return REASON_UNKNOWN_OPTION;
    for (unsigned i = 0; i < options->count; i++)
        if (!is_understood(options->names[i], read_slot(&options->values[i]), sm))
            return REASON_UNKNOWN_OPTION;

    for (size_t i = 0; i < ARRAY_COUNT(spellings); i++) {
        void **slot = jit_options_slot(options, spellings[i].name);
        if (slot && spellings[i].prefix)
            buffer_printf(text, "%s%u", spellings[i].prefix, read_slot(slot));
        else if (slot)
            buffer_add_string(text, spellings[i].choices[read_slot(slot)]);
    }
    return text->failed ? REASON_OUT_OF_MEMORY : REASON_NONE;
}

bool jit_options_want_log(const struct jit_options *options)
{
    void **buffer = jit_options_slot(options, CU_JIT_INFO_LOG_BUFFER);
    return buffer && *buffer && jit_options_save(options).info_log_bytes > 0;
}

bool jit_options_want_verbose_log(const struct jit_options *options)
{
    uint32_t verbose;
    return jit_options_number(options, CU_JIT_LOG_VERBOSE, &verbose) && verbose &&
           jit_options_want_log(options);
}

struct jit_inputs jit_options_save(const struct jit_options *options)
{
    struct jit_inputs inputs;
    jit_options_number(options, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, &inputs.info_log_bytes);
    jit_options_number(options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, &inputs.error_log_bytes);
    return inputs;
}

void jit_options_restore(const struct jit_options *options, struct jit_inputs inputs)
{
    write_number(options, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, inputs.info_log_bytes);
    write_number(options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, inputs.error_log_bytes);
}

void jit_options_report_compile(const struct jit_options *options, struct jit_inputs inputs,
                                uint64_t compile_ns, struct view info_log)
{
    float milliseconds = (float)compile_ns / 1e6F;
    uint32_t bits;
    memcpy(&bits, &milliseconds, sizeof(bits));
    write_number(options, CU_JIT_WALL_TIME, bits);

    void **buffer = jit_options_slot(options, CU_JIT_INFO_LOG_BUFFER);
    if (!buffer || !*buffer || inputs.info_log_bytes == 0 || info_log.size == 0)
        return;
    /* The driver drops the last newline. For a log that it cut, it reports the buffer's size. */
    size_t length = info_log.size - (info_log.data[info_log.size - 1] == '\n');
    bool fits = length < inputs.info_log_bytes;
    size_t copied = fits ? length : inputs.info_log_bytes - 1;
    memcpy(*buffer, info_log.data, copied);
    ((char *)*buffer)[copied] = '\0';
    write_number(options, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                 fits ? (uint32_t)length : inputs.info_log_bytes);
}
