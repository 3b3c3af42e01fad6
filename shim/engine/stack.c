#include "shim/engine/stack.h"

#include "shim/engine/owner.h"
#include "shim/real/unwind.h"

void stack_take(struct stack *stack, const void *caller)
{
    if (stack->count)
        return;
    size_t count = unwind_stack(stack->addresses, STACK_MAX_FRAMES);
    size_t ours = 0;
    while (ours < count && stack->addresses[ours] != caller)
        ours++;
    stack->count = ours < count ? count - ours : 1;
    if (ours < count)
        memmove(stack->addresses, stack->addresses + ours, stack->count * sizeof(void *));
    else
        stack->addresses[0] = caller;
}

void stack_record(const struct stack *stack, struct record *record)
{
    if (stack->count == 0)
        return;
    record_begin_array(record, LOG_FIELD(stack));
    for (size_t i = 0; i < stack->count; i++) {
        const struct owner *owner = owner_of(stack->addresses[i]);
        record_begin_object(record, NULL);
        if (owner) {
            record_string(record, LOG_FIELD(object), owner->path);
            record_string(record, LOG_FIELD(build_id), *owner->id.text ? owner->id.text : NULL);
        }
        record_number(record, LOG_FIELD(address),
                      (uintptr_t)stack->addresses[i] - (owner ? owner->base : 0));
        record_end_object(record);
    }
    record_end_array(record);
}
