#include "common/base/array.h"
#include "common/cache/local/index.h"
#include "tests/unit/sample_store.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t size_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

static void flip_a_bit(const char *path)
{
    off_t offset = (off_t)(unit_random() % size_of(path));
    int fd = file_open(path, O_RDWR);
    uint8_t byte = 0;
    ck_assert_int_eq(pread(fd, &byte, 1, offset), 1);
    byte ^= (uint8_t)(1 << unit_random() % 8);
    ck_assert_int_eq(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

static void cut(const char *path)
{
    ck_assert_int_eq(truncate(path, (off_t)(unit_random() % size_of(path))), 0);
}

static void grow_to_a_terabyte(const char *path)
{
    ck_assert_int_eq(truncate(path, (off_t)1 << 40), 0);
}

static void (*const DAMAGE[])(const char *path) = {flip_a_bit, cut, grow_to_a_terabyte};

static const struct shard *sample_shard(void)
{
    static struct shard shard;
    ck_assert(shard.index.size || shard_init(&shard, unit_path("cache/v1"), 0));
    return &shard;
}

static uint64_t last_use_of(unsigned number)
{
    struct store_record record;
    ck_assert_int_eq(index_find(sample_shard(), sample_key(number), &record), REASON_NONE);
    return record.last_use_us;
}

START_TEST(a_damaged_index_is_set_aside_and_rebuilt)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 120);
    for (unsigned round = 0; round < 120; round++) {
        struct store_record record;
        DAMAGE[_i](sample_index_path());
        ck_assert_int_eq(index_find(sample_shard(), sample_key(0), &record), REASON_CORRUPT_INDEX);
        ck_assert_int_eq(sample_get(store, round), REASON_NONE);
        ck_assert_uint_gt(last_use_of(119 - round), 0);
    }
    ck_assert_int_eq(access(unit_path("cache/v1/00/index.damaged"), F_OK), 0);
    ck_assert_uint_eq(sample_stats(store).usage.entries, 120);
    DAMAGE[_i](sample_index_path());
    ck_assert_uint_eq(sample_stats(store).usage.entries, 120);
    ck_assert_uint_eq(sample_stats(store).kind_count, 2);
}
END_TEST

START_TEST(a_damaged_entry_is_set_aside)
{
    struct store *store = sample_store(MODE_CACHE);
    for (int round = 0; round < 50; round++) {
        sample_fill(store, 2);
        DAMAGE[_i](sample_path(1));
        ck_assert_int_eq(sample_get(store, 1), REASON_CORRUPT_ENTRY);
        ck_assert_int_eq(sample_get(store, 1), REASON_NOT_CACHED);
    }
    ck_assert_uint_eq(sample_stats(store).usage.entries, 1);
    ck_assert_int_eq(access(unit_path("cache/v1/entry.damaged"), F_OK), 0);
}
END_TEST

START_TEST(a_file_under_another_name_is_not_served)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 3);
    ck_assert_int_eq(rename(sample_path(0), sample_path(1)), 0);
    ck_assert(unlink(sample_path(2)) == 0 && mkfifo(sample_path(2), 0600) == 0);
    ck_assert_int_eq(sample_get(store, 0), REASON_NOT_CACHED);
    ck_assert_int_eq(sample_get(store, 1), REASON_CORRUPT_ENTRY);
    ck_assert_int_eq(sample_get(store, 2), REASON_STORE_UNREADABLE);
}
END_TEST

START_TEST(an_index_cut_while_open_still_answers)
{
    sample_fill(sample_store(MODE_CACHE), 200);
    struct lmdb_file table;
    struct digest key = sample_key(7);
    ck_assert_int_eq(lmdb_file_read(&table, sample_index_path()), REASON_NONE);
    ck_assert_int_eq(truncate(sample_index_path(), 0), 0);
    ck_assert_uint_eq(view_integer(lmdb_file_get(&table, digest_view(&key)), 0, 8),
                      size_of(sample_path(7)));
    lmdb_file_close(&table);
}
END_TEST

START_TEST(a_held_lock_stops_puts_but_not_hits_and_does_not_stay_with_a_child)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 1);
    struct lmdb_file held;
    ck_assert_int_eq(index_begin(sample_shard(), &held, 0), REASON_NONE);
    ck_assert_int_eq(sample_get(store, 0), REASON_NONE);
    ck_assert_int_eq(sample_put(store, 1), REASON_STORE_BUSY);
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    lmdb_file_close(&held);
    enum reason reason = sample_put(store, 1);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    ck_assert_int_eq(reason, REASON_NONE);
}
END_TEST

START_TEST(killed_writers_lose_nothing_that_was_stored)
{
    struct store *store = sample_store(MODE_CACHE);
    for (unsigned round = 0; round < 100; round++) {
        ck_assert_int_eq(sample_put(store, round), REASON_NONE);
        pid_t child = fork();
        if (child == 0)
            for (unsigned i = 0;; i++)
                sample_put(store, i % (round + 1));
        usleep((useconds_t)(unit_random() % 3000));
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        for (unsigned number = 0; number <= round; number++)
            ck_assert_int_eq(sample_get(store, number), REASON_NONE);
    }
    ck_assert_uint_eq(sample_stats(store).usage.entries, 100);
}
END_TEST

static size_t count_descriptors(bool inheritable_only)
{
    size_t count = 0;
    for (int fd = 0; fd < 256; fd++) {
        int flags = fcntl(fd, F_GETFD);
        count += flags >= 0 && !(inheritable_only && (flags & FD_CLOEXEC));
    }
    return count;
}

START_TEST(descriptors_are_not_stdio_not_inherited_and_not_kept)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 1);
    const struct shard *shard = sample_shard();
    pid_t child = fork();
    if (child == 0) {
        for (int fd = 0; fd < 256; fd++)
            close(fd);
        struct lmdb_file table;
        bool ok = !index_begin(shard, &table, 0) && table.file.fd > 2 &&
                  count_descriptors(false) == 1 && count_descriptors(true) == 0;
        lmdb_file_close(&table);
        store_count(store, STORE_HIT, 1);
        ok = ok && !sample_put(store, 1) && !sample_get(store, 1);
        _exit(!ok || count_descriptors(false) != 0);
    }
    sample_expect_success(child);
}
END_TEST

/* Gives whether `expected` ended the puts, and all that were accepted can be read. */
static bool fills_up_with(struct store *store, enum reason expected)
{
    enum reason reason = REASON_NONE;
    unsigned stored = 0;
    while (stored < 2000 && !(reason = sample_put(store, stored)))
        stored++;
    store_count(store, STORE_MISS, 0);
    store_flush(store);
    for (unsigned number = 0; number < stored; number++)
        if (sample_get(store, number))
            return false;
    return reason == expected && sample_get(store, stored) == REASON_NOT_CACHED;
}

static const rlim_t SIZE_LIMITS[] = {0, 4000, 9000, 90000};

START_TEST(a_file_size_limit_raises_no_signal)
{
    struct store *store = sample_store(MODE_CACHE);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){SIZE_LIMITS[_i], SIZE_LIMITS[_i]});
        _exit(!fills_up_with(store, REASON_FILE_SIZE_LIMIT));
    }
    sample_expect_success(child);
}
END_TEST

/* The mount is seen by this process alone, and ends with it. */
static bool mount_small_disk(const char *path, int pages)
{
    struct buffer options = {0};
    buffer_printf(&options, "nr_blocks=%d,mode=0700", pages);
    bool ok = unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
              mount("tmpfs", path, "tmpfs", 0, buffer_string(&options)) == 0;
    buffer_release(&options);
    return ok;
}

static bool can_mount(void)
{
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        _exit(!mount_small_disk("/tmp", 1));
    waitpid(child, &status, 0);
    return status == 0;
}

/* Each put is kept, in the place of older ones, or is refused for want of room. */
static bool keeps_the_latest(struct store *store, bool must_fit)
{
    for (unsigned number = 0; number < 100; number++) {
        unsigned spread = SAMPLE_FIRST_SPREAD + number;
        enum reason reason = sample_put(store, spread);
        bool is_refused = reason == REASON_STORE_FULL && !must_fit;
        if (sample_get(store, spread) != (is_refused ? REASON_NOT_CACHED : REASON_NONE))
            return false;
    }
    return sample_get(store, SAMPLE_FIRST_SPREAD) == REASON_NOT_CACHED || !must_fit;
}

/* With each size, the space ends at another write. */
START_TEST(a_full_disk_evicts_or_is_named)
{
    struct store *store = sample_store(MODE_CACHE);
    const char *folder = unit_path("cache");
    ck_assert(file_make_folders(folder));
    pid_t child = fork();
    if (child == 0)
        _exit(!mount_small_disk(folder, _i) || !keeps_the_latest(store, _i >= 24));
    sample_expect_success(child);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_damaged_index_is_set_aside_and_rebuilt, 0, ARRAY_COUNT(DAMAGE));
    tcase_add_loop_test(tests, a_damaged_entry_is_set_aside, 0, ARRAY_COUNT(DAMAGE));
    tcase_add_test(tests, a_file_under_another_name_is_not_served);
    tcase_add_test(tests, an_index_cut_while_open_still_answers);
    tcase_add_test(tests, a_held_lock_stops_puts_but_not_hits_and_does_not_stay_with_a_child);
    tcase_add_test(tests, killed_writers_lose_nothing_that_was_stored);
    tcase_add_test(tests, descriptors_are_not_stdio_not_inherited_and_not_kept);
    tcase_add_loop_test(tests, a_file_size_limit_raises_no_signal, 0, ARRAY_COUNT(SIZE_LIMITS));
    if (can_mount())
        tcase_add_loop_test(tests, a_full_disk_evicts_or_is_named, 1, 48);
    else
        file_warn("skipped a_full_disk_evicts_or_is_named: this user may not mount");
}
