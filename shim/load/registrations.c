#include "shim/load/registrations.h"

#include "common/base/array.h"
#include "common/image/image.h"
#include "shim/engine/engine.h"
#include "shim/engine/owner.h"

#include <stdlib.h>

/* We log only each container's address, and the report reads it from the file. Reading hundreds of
 * containers here would page in much of their libraries. */
struct registered {
    struct registration registration;
    const void *container;
};

struct batch {
    struct registered *items;
    size_t count;
};

/* 1 + the engine's generation at the latest load, or 0. It tells a child from its parent. */
static atomic_uint generations_with_loads;

static void collect(const struct registration *registration, void *context)
{
    struct batch *batch = context;
    struct image_wrapper wrapper = {registration->wrapper, NULL};
    image_unwrap(registration->wrapper, &wrapper);
    struct registered *item = ARRAY_PUSH(batch->items, batch->count);
    if (item)
        *item = (struct registered){*registration, wrapper.container};
}

/* Logs the leading items that lie in one shared object as one record, and returns their count. */
static size_t log_owner(const struct registered *items, size_t count)
{
    struct object object;
    const struct owner *owner = owner_of(items->container);
    if (!owner || !object_find(items->container, &object))
        return 1;

    struct record record;
    record_init(&record, log_kind_names[LOG_REGISTER]);
    record_number(&record, LOG_FIELD(start_us), items->registration.time_us);
    record_string(&record, LOG_FIELD(owner), owner->path);
    record_string(&record, LOG_FIELD(build_id), *owner->id.text ? owner->id.text : NULL);
    record_begin_array(&record, LOG_FIELD(addresses));
    size_t taken = 0;
    uint64_t kernel_count = 0;
    for (; taken < count; taken++) {
        uintptr_t address = (uintptr_t)items[taken].container;
        if (address < object.start || address >= object.end)
            break;
        record_number(&record, NULL, address - owner->base);
        kernel_count += items[taken].registration.kernel_count;
    }
    record_end_array(&record);
    record_number(&record, LOG_FIELD(images), taken);
    record_number(&record, LOG_FIELD(kernels), kernel_count);
    log_writer_append(engine.log, &record);
    return taken;
}

void registrations_log(void)
{
    generations_with_loads = engine.generation + 1;
    struct batch batch = {0};
    engine.preload->take_registrations(collect, &batch);
    for (size_t done = 0; done < batch.count;)
        done += log_owner(batch.items + done, batch.count - done);
    free(batch.items);
}

/* Registrations are logged only after a load, since until then the log names no GPU. */
void engine_before_unregister(void)
{
    if (generations_with_loads == engine.generation + 1)
        registrations_log();
}
