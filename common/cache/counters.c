#include "common/cache/counters.h"

#include "common/cache/table.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static const char *const NAMES[COUNTER_REASONS] = {"hits", "misses", "saved_ns", "bypasses"};

/* How many forks lie between the first process and this one. PIDs repeat across namespaces. */
static atomic_uint fork_generation;

static void enter_child(void)
{
    fork_generation++;
}

void counters_init(struct counters *counters)
{
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered))
        pthread_atfork(NULL, NULL, enter_child);
    *counters = (struct counters){.generation = fork_generation};
}

static void drop_inherited(struct counters *counters)
{
    if (counters->generation == fork_generation)
        return;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counters->pending[i] = 0;
    counters->generation = fork_generation;
}

void counters_add(struct counters *counters, enum counter counter, uint64_t amount)
{
    drop_inherited(counters);
    counters->pending[counter] += amount;
}

bool counters_are_pending(struct counters *counters)
{
    drop_inherited(counters);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counters->pending[i])
            return true;
    return false;
}

/* A reason goes by its own name. REASON_NONE has none, and is never counted. */
static struct view name_of(size_t counter)
{
    return view_of_string(counter < COUNTER_REASONS
                              ? NAMES[counter]
                              : reason_name((enum reason)(counter - COUNTER_REASONS)));
}

static uint64_t total_of(const struct table *table, size_t counter)
{
    return view_integer(table_get(table, name_of(counter)), 0, 8);
}

static enum reason add_to_table(const char *path, const uint64_t *amounts, unsigned wait_ms)
{
    struct table table;
    enum reason reason = table_lock(&table, path, wait_ms);
    if (!reason)
        reason = table_begin(&table, COUNTER_COUNT);
    for (size_t i = 0; !reason && i < COUNTER_COUNT; i++) {
        if (!amounts[i])
            continue;
        uint64_t total = total_of(&table, i) + amounts[i];
        reason = table_put(&table, name_of(i), view_of(&total, sizeof(total)));
    }
    if (!reason)
        reason = table_commit(&table);
    table_close(&table);
    return reason;
}

void counters_flush(struct counters *counters, const char *path, unsigned wait_ms)
{
    if (!counters_are_pending(counters))
        return;
    uint64_t amounts[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        amounts[i] = atomic_exchange(&counters->pending[i], 0);
    if (add_to_table(path, amounts, wait_ms) != REASON_NONE)
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            counters->pending[i] += amounts[i];
}

enum reason counters_read(const char *path, uint64_t totals[COUNTER_COUNT])
{
    struct table table;
    enum reason reason = table_read_settled(&table, path);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        totals[i] = reason ? 0 : total_of(&table, i);
    table_close(&table);
    return reason == REASON_NOT_CACHED || reason == REASON_CORRUPT_INDEX ? REASON_NONE : reason;
}

enum reason counters_clear(const char *path, unsigned wait_ms)
{
    struct disk_file file;
    struct buffer aside = {0};
    buffer_printf(&aside, "%s" DISK_DAMAGED_SUFFIX, path);
    enum reason reason = disk_open_locked(&file, path, O_CREAT, wait_ms);
    if (!reason && unlink(path) != 0)
        reason = disk_write_failure(errno);
    if (!reason && !aside.failed)
        unlink(buffer_string(&aside));
    disk_close(&file);
    buffer_release(&aside);
    return reason;
}
