#include "common/base/array.h"
#include "common/base/file.h"
#include "tests/unit/sample_store.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void create(const char *path)
{
    ck_assert_int_eq(close(file_open(path, O_WRONLY | O_CREAT)), 0);
}

START_TEST(reading_creates_nothing)
{
    struct store *store = sample_store(MODE_CACHE);
    struct store_usage removed;
    ck_assert_int_eq(sample_get(store, 1), REASON_NOT_CACHED);
    ck_assert_uint_eq(sample_stats(store).usage.entries, 0);
    ck_assert_int_eq(store_clear(store, &removed), REASON_NONE);
    store_flush(store);
    ck_assert(!exists(unit_path("cache")));
}
END_TEST

START_TEST(entries_come_back_and_are_counted_once)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 501);
    sample_fill(store, 10);
    for (unsigned number = 0; number < 510; number++)
        ck_assert_int_eq(sample_get(store, number), number < 501 ? REASON_NONE : REASON_NOT_CACHED);

    struct stat file;
    struct store_stats stats;
    ck_assert_int_eq(stat(sample_path(1), &file), 0);
    ck_assert_int_eq(store_read_stats(store, &stats), REASON_NONE);
    ck_assert_uint_eq(stats.usage.entries, 501);
    ck_assert_uint_eq(stats.kind_count, 2);
    ck_assert_str_eq(stats.kinds[0].name, "nvrtc");
    ck_assert_uint_eq(stats.kinds[0].usage.size_bytes, 250 * (uint64_t)file.st_size);
    free(stats.kinds);
}
END_TEST

START_TEST(readonly_mode_neither_stores_nor_mends)
{
    sample_fill(sample_store(MODE_CACHE), 2);
    ck_assert(unlink(sample_index_path()) == 0 && truncate(sample_path(1), 100) == 0);
    struct store *store = sample_store(MODE_READONLY);
    struct store_usage removed;
    ck_assert_int_eq(sample_get(store, 0), REASON_NONE);
    ck_assert_int_eq(sample_get(store, 1), REASON_CORRUPT_ENTRY);
    ck_assert_int_eq(sample_put(store, 2), REASON_READONLY_MODE);
    ck_assert_int_eq(store_clear(store, &removed), REASON_READONLY_MODE);
    store_count(store, STORE_HIT, 1);
    store_flush(store);
    ck_assert(exists(sample_path(1)) && !exists(sample_index_path()));
    ck_assert(!exists(unit_path("cache/v1/counters")));
}
END_TEST

START_TEST(a_child_does_not_repeat_its_parents_counts)
{
    struct store *store = sample_store(MODE_CACHE);
    store_count(store, STORE_HIT, 100);
    for (int counts = 0; counts < 2; counts++) {
        pid_t child = fork();
        if (child == 0) {
            if (counts)
                store_count(store, STORE_MISS, 0);
            store_flush(store);
            _exit(0);
        }
        sample_expect_success(child);
    }
    ck_assert_uint_eq(sample_stats(store).hits, 0);
    sample_fill(store, 1);
    ck_assert_uint_eq(sample_stats(store).hits, 1);
    store_flush(store);
    struct store_stats stats = sample_stats(store);
    ck_assert(stats.hits == 1 && stats.misses == 1 && stats.saved_ns == 100);
}
END_TEST

static const char *const GUARDED[] = {"cache", "cache/v1", "cache/v1/00/index"};

START_TEST(a_store_that_others_can_write_is_refused)
{
    sample_fill(sample_store(MODE_CACHE), 1);
    ck_assert_int_eq(chmod(unit_path(GUARDED[_i]), 0777), 0);
    ck_assert_int_eq(sample_get(sample_store(MODE_READONLY), 0), REASON_STORE_UNSAFE);
    ck_assert_int_eq(sample_put(sample_store(MODE_CACHE), 1), REASON_STORE_UNSAFE);
}
END_TEST

START_TEST(files_are_private_whatever_the_umask_and_must_stay_so)
{
    umask(0);
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 1);
    struct stat status;
    for (size_t i = 0; i < ARRAY_COUNT(GUARDED); i++)
        ck_assert(stat(unit_path(GUARDED[i]), &status) == 0 && !(status.st_mode & 077));
    ck_assert_int_eq(sample_get(store, 0), REASON_NONE);
    ck_assert_int_eq(chmod(sample_path(0), 0620), 0);
    ck_assert_int_eq(sample_get(store, 0), REASON_STORE_UNSAFE);
}
END_TEST

START_TEST(a_store_of_another_user_is_refused)
{
    sample_fill(sample_store(MODE_CACHE), 1);
    ck_assert_int_eq(chown(unit_path(GUARDED[_i]), 12345, 12345), 0);
    ck_assert_int_eq(sample_get(sample_store(MODE_READONLY), 0), REASON_STORE_UNSAFE);
    ck_assert_int_eq(sample_put(sample_store(MODE_CACHE), 1), REASON_STORE_UNSAFE);
}
END_TEST

START_TEST(a_file_in_place_of_the_folder_is_unwritable)
{
    create(unit_path("cache"));
    ck_assert_int_eq(store_check_writable(sample_store(MODE_CACHE)), REASON_STORE_UNWRITABLE);
    ck_assert_int_eq(sample_get(sample_store(MODE_CACHE), 0), REASON_NOT_CACHED);
}
END_TEST

START_TEST(clear_spares_other_files_and_later_formats)
{
    struct store *store = sample_store(MODE_CACHE);
    store_count(store, STORE_MISS, 0);
    sample_fill(store, 5);
    const char *others[] = {"cache/notes", "cache/v1/notes", "cache/v1/00/notes",
                            "cache/v2/00/index"};
    ck_assert(file_make_folders(unit_path("cache/v2/00")));
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        create(unit_path(others[i]));
    create(unit_path("cache/v1/incoming/entry.1.2"));

    struct store_usage removed;
    ck_assert_int_eq(store_clear(store, &removed), REASON_NONE);
    ck_assert_uint_eq(removed.entries, 5);
    ck_assert(!exists(sample_path(0)) && !exists(unit_path("cache/v1/incoming/entry.1.2")));
    ck_assert(sample_stats(store).usage.entries == 0 && sample_stats(store).misses == 0);
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        ck_assert(exists(unit_path(others[i])));
}
END_TEST

START_TEST(a_store_deleted_in_use_comes_back)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 1);
    ck_assert_int_eq(rename(unit_path("cache"), unit_path("gone")), 0);
    ck_assert_int_eq(sample_get(store, 0), REASON_NOT_CACHED);
    sample_fill(store, 1);
    ck_assert_int_eq(sample_get(store, 0), REASON_NONE);
}
END_TEST

enum {
    WRITERS = 4,
    PUTS_EACH = 60
};

struct writer {
    struct store *store;
    unsigned first;
    unsigned failures;
};

static void *write_and_read(void *context)
{
    struct writer *writer = context;
    for (unsigned number = writer->first; number < writer->first + PUTS_EACH; number++) {
        enum reason reason;
        while ((reason = sample_put(writer->store, number)) == REASON_STORE_BUSY)
            continue;
        writer->failures += reason || sample_get(writer->store, number);
    }
    return NULL;
}

START_TEST(threads_and_processes_lose_no_entry)
{
    struct store *store = sample_store(MODE_CACHE);
    pid_t child = fork();
    pthread_t threads[WRITERS];
    struct writer writers[WRITERS];
    unsigned failures = 0;
    for (unsigned i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){store, (child ? i : WRITERS + i) * PUTS_EACH, 0};
        pthread_create(&threads[i], NULL, write_and_read, &writers[i]);
    }
    for (unsigned i = 0; i < WRITERS; i++) {
        pthread_join(threads[i], NULL);
        failures += writers[i].failures;
    }
    if (child == 0)
        _exit(failures != 0);
    sample_expect_success(child);
    ck_assert_uint_eq(failures, 0);
    ck_assert_uint_eq(sample_stats(store).usage.entries, 2 * WRITERS * PUTS_EACH);
    ck_assert(!exists(unit_path("cache/v1/00/index.damaged")));
}
END_TEST

START_TEST(clear_beside_a_writer_keeps_index_and_files_agreed)
{
    struct store *store = sample_store(MODE_CACHE);
    sample_fill(store, 1);
    pid_t child = fork();
    if (child == 0) {
        for (unsigned number = 0; number < 300; number++) {
            sample_put(store, number);
            if (sample_get(store, number) == REASON_CORRUPT_ENTRY)
                _exit(1);
        }
        _exit(0);
    }
    struct store_usage removed;
    for (int round = 0; round < 30; round++)
        ck_assert_int_eq(store_clear(store, &removed), REASON_NONE);
    sample_expect_success(child);
    for (unsigned number = 0; number < 300; number++)
        ck_assert_int_eq(sample_get(store, number) == REASON_NONE, exists(sample_path(number)));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, reading_creates_nothing);
    tcase_add_test(tests, entries_come_back_and_are_counted_once);
    tcase_add_test(tests, readonly_mode_neither_stores_nor_mends);
    tcase_add_test(tests, a_child_does_not_repeat_its_parents_counts);
    tcase_add_loop_test(tests, a_store_that_others_can_write_is_refused, 0, ARRAY_COUNT(GUARDED));
    tcase_add_test(tests, files_are_private_whatever_the_umask_and_must_stay_so);
    if (geteuid() == 0)
        tcase_add_loop_test(tests, a_store_of_another_user_is_refused, 0, ARRAY_COUNT(GUARDED));
    else
        file_warn("skipped a_store_of_another_user_is_refused: only root can give files away");
    tcase_add_test(tests, a_file_in_place_of_the_folder_is_unwritable);
    tcase_add_test(tests, clear_spares_other_files_and_later_formats);
    tcase_add_test(tests, a_store_deleted_in_use_comes_back);
    tcase_add_test(tests, threads_and_processes_lose_no_entry);
    tcase_add_test(tests, clear_beside_a_writer_keeps_index_and_files_agreed);
}
