#include "shim/link/culink_options.h"

#include "common/base/array.h"

/* A byte that no log starts with. */
static const char MARK = '\x01';

/* The options whose value is a number, by CUjit_option. */
static const char *const number_names[] = {
    [CU_JIT_MAX_REGISTERS] = "MAX_REGISTERS",
    [CU_JIT_OPTIMIZATION_LEVEL] = "OPTIMIZATION_LEVEL",
    [CU_JIT_TARGET_FROM_CUCONTEXT] = "TARGET_FROM_CUCONTEXT",
    [CU_JIT_TARGET] = "TARGET",
    [CU_JIT_FALLBACK_STRATEGY] = "FALLBACK_STRATEGY",
    [CU_JIT_GENERATE_DEBUG_INFO] = "GENERATE_DEBUG_INFO",
    [CU_JIT_LOG_VERBOSE] = "LOG_VERBOSE",
    [CU_JIT_GENERATE_LINE_INFO] = "GENERATE_LINE_INFO",
    [CU_JIT_CACHE_MODE] = "CACHE_MODE",
    [CU_JIT_FAST_COMPILE] = "FAST_COMPILE",
    [30] = "POSITION_INDEPENDENT_CODE",
    [31] = "MIN_CTA_PER_SM",
    [32] = "MAX_THREADS_PER_BLOCK",
    [33] = "OVERRIDE_DIRECTIVE_VALUES",
    [34] = "SPLIT_COMPILE",
};

static const char *number_name(uint32_t name)
{
    return name < ARRAY_COUNT(number_names) ? number_names[name] : NULL;
}

enum reason culink_options_pack(const struct jit_options *options, bool may_have_outputs,
                                struct buffer *packed)
{
    if (options->count > CULINK_MAX_OPTIONS ||
        (options->count && (!options->names || !options->values)))
        return REASON_UNKNOWN_OPTION;
    uint64_t outputs_seen = 0;
    for (unsigned i = 0; i < options->count; i++) {
        CUjit_option name = options->names[i];
        uint32_t number = (uint32_t)(uintptr_t)options->values[i];
        bool is_output = name >= CU_JIT_WALL_TIME && name <= CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
        if (is_output ? !may_have_outputs || outputs_seen >> name & 1 : !number_name(name))
            return REASON_UNKNOWN_OPTION;
        outputs_seen |= (uint64_t)is_output << name;
        if (name == CU_JIT_INFO_LOG_BUFFER || name == CU_JIT_ERROR_LOG_BUFFER)
            number = options->values[i] != NULL;
        /* Programs leave these two values uninitialised. */
        if (name == CU_JIT_WALL_TIME || name == CU_JIT_TARGET_FROM_CUCONTEXT)
            number = 0;
        buffer_add_u32(packed, name);
        buffer_add_u32(packed, number);
    }
    return packed->failed ? REASON_OUT_OF_MEMORY : REASON_NONE;
}

void culink_options_spell(struct view packed, struct buffer *words)
{
    for (struct cursor cursor = {.rest = packed}; cursor.rest.size && !cursor.failed;) {
        const char *name = number_name(cursor_u32(&cursor));
        uint32_t number = cursor_u32(&cursor);
        if (name) {
            buffer_printf(words, "%s=%u", name, number);
            buffer_add(words, view_of("", 1));
        }
    }
}

unsigned culink_options_unpack(struct view packed, CUjit_option *names, void **values)
{
    unsigned count = (unsigned)(packed.size / 8);
    struct cursor cursor = {.rest = packed};
    for (unsigned i = 0; i < count; i++) {
        names[i] = cursor_u32(&cursor);
        values[i] = (void *)(uintptr_t)cursor_u32(&cursor); // NOLINT(performance-no-int-to-ptr)
    }
    return count;
}

static struct culink_log find_log(const struct jit_options *options, CUjit_option buffer_name,
                                  CUjit_option size_name)
{
    void **buffer = jit_options_slot(options, buffer_name);
    struct culink_log log = {.text = buffer ? *buffer : NULL,
                             .size_slot = jit_options_slot(options, size_name)};
    if (log.text)
        jit_options_number(options, size_name, &log.capacity);
    return log;
}

struct culink_outputs culink_outputs_find(const struct jit_options *options)
{
    return (struct culink_outputs){
        .logs = {find_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
                 find_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)},
        .time_slot = jit_options_slot(options, CU_JIT_WALL_TIME)};
}

void culink_logs_save(const struct culink_outputs *outputs, struct buffer *saved)
{
    for (size_t i = 0; i < ARRAY_COUNT(outputs->logs); i++) {
        const struct culink_log *log = &outputs->logs[i];
        size_t capacity = log->is_leftover ? 0 : log->capacity;
        size_t length = capacity ? strnlen(log->text, capacity) : 0;
        buffer_add_sized(saved, view_of(log->text, length + (length < capacity)));
        buffer_add_sized(saved, view_of((void *)log->size_slot, log->size_slot ? 4 : 0));
    }
}

static void put_back(void *place, size_t capacity, struct view bytes)
{
    if (bytes.size <= capacity && !view_equal(view_of(place, bytes.size), bytes))
        memcpy(place, bytes.data, bytes.size);
}

void culink_logs_restore(struct culink_outputs *outputs, struct view saved)
{
    struct cursor cursor = {.rest = saved};
    for (size_t i = 0; i < ARRAY_COUNT(outputs->logs); i++) {
        struct culink_log *log = &outputs->logs[i];
        struct view text = cursor_sized(&cursor);
        put_back(log->text, log->capacity, text);
        log->is_leftover = log->is_leftover && !text.size;
        put_back((void *)log->size_slot, log->size_slot ? 4 : 0, cursor_sized(&cursor));
    }
}

void culink_logs_note_leftovers(struct culink_outputs *outputs)
{
    for (size_t i = 0; i < ARRAY_COUNT(outputs->logs); i++)
        outputs->logs[i].is_leftover = outputs->logs[i].capacity && *outputs->logs[i].text;
}

void culink_logs_mark(struct culink_outputs *outputs)
{
    for (size_t i = 0; i < ARRAY_COUNT(outputs->logs); i++) {
        struct culink_log *log = &outputs->logs[i];
        if (log->is_leftover) {
            log->marked_byte = *log->text;
            *log->text = MARK;
        }
    }
}

void culink_logs_unmark(struct culink_outputs *outputs)
{
    for (size_t i = 0; i < ARRAY_COUNT(outputs->logs); i++) {
        struct culink_log *log = &outputs->logs[i];
        log->is_leftover = log->is_leftover && *log->text == MARK;
        if (log->is_leftover)
            *log->text = log->marked_byte;
    }
}
