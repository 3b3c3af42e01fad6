#include "shim/tensormap/launches.h"

#include "common/tensormap/rules.h"
#include "shim/engine/engine.h"
#include "shim/tensormap/kernel.h"
#include "shim/tensormap/maps.h"
#include "shim/tensormap/problem.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KEPT_LAUNCHES = 32,
    SUSPECTS_PER_LAUNCH = 16,
    SUSPECTS_ON_STDERR = 3,
    KERNEL_BYTES_ON_STDERR = 100,
    LOWEST_ADDRESS = 1 << 20,
    ADDRESS_BITS = 57
};

struct suspect {
    uint64_t address;
    uint32_t argument; /* From 1. */
    uint32_t offset;   /* Within the argument. */
};

struct launch {
    char *kernel; /* Owned; NULL without suspects. */
    size_t suspect_count;
    struct suspect suspects[SUSPECTS_PER_LAUNCH];
};

struct history {
    struct launch ring[KEPT_LAUNCHES];
    size_t count; /* Of all launches so far. */
};

static struct history history;

static bool is_suspect(const struct driver *driver, uint64_t value)
{
    if (value % TENSORMAP_ALIGNMENT == 0 || value < LOWEST_ADDRESS || value >> ADDRESS_BITS)
        return false;
    enum memory memory = driver_memory_at(driver, value);
    return memory == MEMORY_DEVICE || memory == MEMORY_PINNED;
}

/* Skips a tensor map that is passed by value. The address in it is its data's, not a map's. */
static void search_argument(const struct driver *driver, struct launch *launch, size_t index,
                            struct view bytes)
{
    size_t next_map = maps_find(bytes, 0);
    for (size_t offset = 0; offset + sizeof(uint64_t) <= bytes.size;) {
        if (offset == next_map) {
            offset += TENSORMAP_BYTES;
            next_map = maps_find(bytes, offset);
            continue;
        }
        uint64_t value;
        memcpy(&value, bytes.data + offset, sizeof(value));
        if (launch->suspect_count < SUSPECTS_PER_LAUNCH && is_suspect(driver, value))
            launch->suspects[launch->suspect_count++] =
                (struct suspect){value, (uint32_t)index + 1, (uint32_t)offset};
        offset += sizeof(value);
    }
}

void launches_note(const struct driver *driver, CUfunction handle, void **arguments, void **extra)
{
    struct kernel kernel;
    if (!kernel_describe(&kernel, driver, handle))
        return;
    struct launch launch = {0};
    for (size_t i = 0; i < kernel.argument_count; i++)
        search_argument(driver, &launch, i, kernel_argument(&kernel, i, arguments, extra));
    if (launch.suspect_count)
        launch.kernel = strndup(kernel.name, RECORD_MAX_STRING_BYTES);

    engine_lock();
    struct launch *slot = &history.ring[history.count++ % KEPT_LAUNCHES];
    char *displaced = slot->kernel;
    *slot = launch;
    engine_unlock();
    free(displaced);
}

/* `age` is 0 for the latest. */
static const struct launch *launch_at(const struct history *from, size_t age)
{
    return &from->ring[(from->count - 1 - age) % KEPT_LAUNCHES];
}

static bool recurs_later(const struct history *from, size_t age, const struct suspect *suspect)
{
    for (size_t newer = 0; newer < age; newer++) {
        const struct launch *launch = launch_at(from, newer);
        if (!launch->kernel || strcmp(launch->kernel, launch_at(from, age)->kernel) != 0)
            continue;
        for (size_t i = 0; i < launch->suspect_count; i++)
            if (launch->suspects[i].argument == suspect->argument &&
                launch->suspects[i].offset == suspect->offset)
                return true;
    }
    return false;
}

static void record_suspect(struct record *record, const char *kernel, size_t age,
                           const struct suspect *suspect)
{
    record_begin_object(record, NULL);
    record_string(record, LOG_FIELD(kernel), kernel);
    record_number(record, LOG_FIELD(argument), suspect->argument);
    record_number(record, LOG_FIELD(offset), suspect->offset);
    problem_add_address(record, "address", suspect->address);
    record_number(record, LOG_FIELD(alignment), tensormap_alignment_of(suspect->address));
    record_number(record, LOG_FIELD(launches_ago), age);
    record_end_object(record);
}

static void add_suspect(struct buffer *line, const char *kernel, const struct suspect *suspect)
{
    buffer_printf(line, " argument %u", suspect->argument);
    if (suspect->offset)
        buffer_printf(line, " (byte %u)", suspect->offset);
    buffer_printf(line, " of %.*s is 0x%" PRIx64 ";", KERNEL_BYTES_ON_STDERR, kernel,
                  suspect->address);
}

/* Returns the number of suspects. */
static size_t list_suspects(const struct history *from, struct record *record, struct buffer *line)
{
    size_t launch_count = from->count < KEPT_LAUNCHES ? from->count : KEPT_LAUNCHES;
    size_t listed = 0;
    record_number(record, LOG_FIELD(launches), launch_count);
    record_begin_array(record, LOG_FIELD(suspects));
    for (size_t age = 0; age < launch_count; age++) {
        const struct launch *launch = launch_at(from, age);
        for (size_t i = 0; launch->kernel && i < launch->suspect_count; i++) {
            if (recurs_later(from, age, &launch->suspects[i]))
                continue;
            record_suspect(record, launch->kernel, age, &launch->suspects[i]);
            if (listed++ < SUSPECTS_ON_STDERR)
                add_suspect(line, launch->kernel, &launch->suspects[i]);
        }
    }
    record_end_array(record);
    return listed;
}

void launches_tell_suspects(const struct call *call)
{
    static const char name[] = "misaligned_address";
    if (!problem_is_new(view_of_string(name)))
        return;
    struct record record;
    struct buffer suspects = {0};
    problem_begin(&record, name, call, CUDA_ERROR_MISALIGNED_ADDRESS);
    engine_lock();
    size_t count = list_suspects(&history, &record, &suspects);
    bool saw_launches = history.count != 0;
    engine_unlock();

    struct buffer line = {0};
    buffer_printf(&line,
                  "%s gave error 716 (misaligned address) in a process that uses tensor maps. ",
                  call->name);
    if (count)
        buffer_printf(&line, "Suspects (%zu):%s if one holds a tensor map, align it to 64 bytes",
                      count, buffer_string(&suspects));
    else if (saw_launches)
        buffer_add_string(&line, "No pointer argument of a recent launch is suspect");
    else
        buffer_add_string(&line, "No launch could be examined");
    buffer_release(&suspects);
    problem_tell(&record, &line);
}
