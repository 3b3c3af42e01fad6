#include "shim/tensormap/problem.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "shim/engine/engine.h"
#include "shim/engine/event.h"

#include <inttypes.h>
#include <stdio.h>

bool problem_is_new(struct view cause)
{
    static struct digest told[64];
    static size_t count;
    static unsigned generation;

    struct digest digest = digest_of(cause);
    engine_lock();
    if (generation != engine.generation)
        count = 0;
    generation = engine.generation;
    bool is_new = count < ARRAY_COUNT(told);
    for (size_t i = 0; is_new && i < count; i++)
        is_new = !digest_equal(told[i], digest);
    if (is_new)
        told[count++] = digest;
    engine_unlock();
    return is_new;
}

void problem_begin(struct record *record, const char *name, const struct call *call,
                   CUresult result)
{
    const struct owner *owner = owner_of(call->caller);
    struct stack stack = {0};
    stack_take(&stack, call->caller);
    record_init(record, log_kind_names[LOG_TENSORMAP]);
    record_string(record, LOG_FIELD(problem), name);
    event_record_call(record, call, clock_unix_us());
    record_number(record, LOG_FIELD(result), result);
    record_string(record, LOG_FIELD(owner), owner ? owner->path : NULL);
    stack_record(&stack, record);
}

void problem_add_address(struct record *record, const char *name, uint64_t address)
{
    char text[20];
    snprintf(text, sizeof(text), "0x%" PRIx64, address);
    record_string(record, name, text);
}

void problem_tell(struct record *record, struct buffer *line)
{
    log_writer_append(engine.log, record);
    if (engine.config.notices & NOTICES_FAILURES && !line->failed)
        file_warn(buffer_string(line));
    buffer_release(line);
}
