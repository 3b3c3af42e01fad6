#include "common/cache/local/counters.h"

#include "common/base/text.h"
#include "common/cache/local/lmdb_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#define LATE_FOLDER "%s.late"

static const char *const NAMES[COUNTER_REASONS] = {"hits", "misses", "saved_ns", "bypasses"};

/* Rises in each forked child. Comparing PIDs would not do, since they repeat across namespaces. */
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

/* A reason's counter has the reason's name. REASON_NONE has no name, and is never counted. */
static struct view name_of(size_t counter)
{
    return view_of_string(counter < COUNTER_REASONS
                              ? NAMES[counter]
                              : reason_name((enum reason)(counter - COUNTER_REASONS)));
}

static uint64_t total_of(const struct lmdb_file *db, size_t counter)
{
    return view_integer(lmdb_file_get(db, name_of(counter)), 0, 8);
}

void counters_leave_behind(struct counters *counters, const char *path)
{
    uint64_t unique = file_unique_number();
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        unsigned long long amount = atomic_exchange(&counters->pending[i], 0);
        if (!amount)
            continue;
        struct buffer name = {0};
        struct disk_file file = {.fd = -1};
        buffer_printf(&name, LATE_FOLDER "/%s.%llu.%llx", path, (const char *)name_of(i).data,
                      amount, (unsigned long long)unique);
        if (!name.failed)
            disk_open(&file, buffer_string(&name), O_WRONLY | O_CREAT);
        disk_close(&file);
        buffer_release(&name);
    }
}

/* The counter that a file in the late folder is for, or COUNTER_COUNT if it is unknown. */
static size_t parse_late(struct view file_name, uint64_t *amount)
{
    struct view name;
    struct view digits;
    if (!text_next_field(&file_name, '.', &name) || !name.size ||
        !text_next_field(&file_name, '.', &digits) || !text_parse_u64(digits, amount))
        return COUNTER_COUNT;
    size_t counter = 0;
    while (counter < COUNTER_COUNT && !view_equal(name, name_of(counter)))
        counter++;
    return counter;
}

/* Adds the counts that were left behind to `amounts`. With `take` it removes their files. */
static void add_late(const char *path, bool take, uint64_t *amounts)
{
    struct buffer name = {0};
    buffer_printf(&name, LATE_FOLDER, path);
    DIR *folder = name.failed ? NULL : disk_open_folder(buffer_string(&name));
    for (struct dirent *item; folder && (item = readdir(folder));) {
        uint64_t amount = 0;
        size_t counter = parse_late(view_of_string(item->d_name), &amount);
        if (counter < COUNTER_COUNT && (!take || unlinkat(dirfd(folder), item->d_name, 0) == 0))
            amounts[counter] += amount;
    }
    if (folder && take)
        rmdir(buffer_string(&name));
    if (folder)
        closedir(folder);
    buffer_release(&name);
}

/* Also moves the late counts into `amounts`, so that a failure does not lose them. */
static enum reason add_to_file(const char *path, uint64_t *amounts, unsigned wait_ms)
{
    struct lmdb_file db;
    enum reason reason = lmdb_file_lock(&db, path, wait_ms);
    if (!reason)
        reason = lmdb_file_begin(&db, COUNTER_COUNT);
    if (!reason)
        add_late(path, true, amounts);
    for (size_t i = 0; !reason && i < COUNTER_COUNT; i++) {
        if (!amounts[i])
            continue;
        uint64_t total = total_of(&db, i) + amounts[i];
        reason = lmdb_file_put(&db, name_of(i), view_of(&total, sizeof(total)));
    }
    if (!reason)
        reason = lmdb_file_commit(&db);
    lmdb_file_close(&db);
    return reason;
}

enum reason counters_flush(struct counters *counters, const char *path, unsigned wait_ms)
{
    if (!counters_are_pending(counters))
        return REASON_NONE;
    uint64_t amounts[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        amounts[i] = atomic_exchange(&counters->pending[i], 0);
    enum reason reason = add_to_file(path, amounts, wait_ms);
    for (size_t i = 0; reason && i < COUNTER_COUNT; i++)
        counters->pending[i] += amounts[i];
    return reason;
}

enum reason counters_read(const char *path, uint64_t totals[COUNTER_COUNT])
{
    struct lmdb_file db;
    enum reason reason = lmdb_file_read_settled(&db, path);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        totals[i] = reason ? 0 : total_of(&db, i);
    lmdb_file_close(&db);
    add_late(path, false, totals);
    return reason == REASON_NOT_CACHED || reason == REASON_CORRUPT_INDEX ? REASON_NONE : reason;
}

enum reason counters_clear(const char *path, unsigned wait_ms)
{
    struct disk_file file;
    enum reason reason = disk_open_locked(&file, path, O_CREAT, wait_ms);
    if (!reason || reason == REASON_STORE_FULL || reason == REASON_STORE_NO_LOCKS) {
        add_late(path, true, (uint64_t[COUNTER_COUNT]){0});
        reason = unlink(path) == 0 || errno == ENOENT ? REASON_NONE : disk_write_failure(errno);
    }
    disk_close(&file);
    return reason;
}
