/* Seeded faults at random, against a store that evicts. JITLENS_TEST_CAMPAIGN=full makes 10,000
 * corruptions and 1,000 kills, where the default makes a twentieth. */
#include "common/base/array.h"
#include "common/base/file.h"
#include "tests/unit/sample_store.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KEYS = 96,
    LIMIT_BYTES = 380 * 1000, /* About two thirds of them. */
    READERS = 64
};

static unsigned rounds(unsigned full)
{
    return getenv("JITLENS_TEST_CAMPAIGN") ? full : full / 20;
}

static unsigned any_number(void)
{
    return SAMPLE_FIRST_SPREAD + (unsigned)(unit_random() % KEYS);
}

static void write_and_evict(struct store *store, unsigned number)
{
    sample_put(store, number);
    store_count(store, STORE_MISS, 0);
    store_flush(store);
}

/* After a check that mends, nothing is left to mend, and all can be stored and read. */
static void expect_recovery(struct store *store)
{
    for (int pass = 0; pass < 2; pass++) {
        struct store_health health = {0};
        ck_assert_int_eq(store_verify(store, &health), REASON_NONE);
        ck_assert(pass == 0 || health.fault_count + health.damaged_indexes + health.orphans == 0);
        free(health.faults);
    }
    for (unsigned number = SAMPLE_FIRST_SPREAD; number < SAMPLE_FIRST_SPREAD + KEYS; number++) {
        ck_assert_int_eq(sample_put(store, number), REASON_NONE);
        ck_assert_int_eq(sample_get(store, number), REASON_NONE);
        store_evict(store);
    }
    ck_assert_uint_le(sample_stats(store).usage.size_bytes, LIMIT_BYTES);
}

static void corrupt(const char *path)
{
    struct stat status;
    int fd = file_open(path, O_RDWR);
    ck_assert(fd >= 0 && fstat(fd, &status) == 0);
    off_t offset = (off_t)(unit_random() % (uint64_t)(status.st_size + 1));
    uint8_t bytes[600] = {0};
    switch (unit_random() % 5) {
    case 0:
        ck_assert_int_ge(pread(fd, bytes, 1, offset), 0);
        bytes[0] ^= (uint8_t)(1 << unit_random() % 8);
        ck_assert_int_eq(pwrite(fd, bytes, 1, offset), 1);
        break;
    case 1:
        ck_assert_int_eq(ftruncate(fd, offset), 0);
        break;
    case 2:
        ck_assert_int_eq(unlink(path), 0);
        break;
    case 3:
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (uint8_t)unit_random();
        /* fall through */
    default:
        ck_assert_int_gt(pwrite(fd, bytes, sizeof(bytes), offset), 0);
    }
    close(fd);
}

static bool corrupt_any_file(void)
{
    static const char *const patterns[] = {"cache/v1/0?/index", "cache/v1/0?/0*", "cache/v1/ledger",
                                           "cache/v1/counters"};
    glob_t found;
    bool has_any =
        glob(unit_path(patterns[unit_random() % ARRAY_COUNT(patterns)]), 0, NULL, &found) == 0;
    if (has_any)
        corrupt(found.gl_pathv[unit_random() % found.gl_pathc]);
    globfree(&found);
    return has_any;
}

/* sample_get aborts on a wrong byte. */
START_TEST(corruption_is_never_served_and_heals)
{
    struct store *store = sample_store_of_size(LIMIT_BYTES);
    unsigned hits = 0;
    for (unsigned done = 0; done < rounds(10000); done += corrupt_any_file()) {
        write_and_evict(store, any_number());
        for (int i = 0; i < 8; i++)
            hits += sample_get(store, any_number()) == REASON_NONE;
    }
    ck_assert_uint_gt(hits, rounds(10000));
    expect_recovery(store);
}
END_TEST

START_TEST(kills_amid_writes_and_eviction_tear_no_entry)
{
    struct store *store = sample_store_of_size(LIMIT_BYTES);
    for (unsigned round = 0; round < rounds(1000); round++) {
        pid_t child = fork();
        if (child == 0)
            for (;;)
                write_and_evict(store, any_number());
        usleep((useconds_t)(unit_random() % 8000));
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        for (int i = 0; i < 32; i++) {
            enum reason reason = sample_get(store, any_number());
            ck_assert(reason == REASON_NONE || reason == REASON_NOT_CACHED);
        }
    }
    expect_recovery(store);
}
END_TEST

static atomic_bool is_writing = true;
static atomic_uint write_count, hit_count, failure_count;

/* Reads once for each write at most, or on a slow machine the readers would starve the writer. */
static void *read_while_writing(void *store)
{
    for (unsigned read_count = 0; is_writing; usleep(2000)) {
        if (read_count > write_count)
            continue;
        enum reason reason = sample_get(store, any_number());
        hit_count += reason == REASON_NONE;
        failure_count += reason != REASON_NONE && reason != REASON_NOT_CACHED;
        read_count++;
    }
    return NULL;
}

START_TEST(readers_beside_an_evicting_writer_get_right_answers)
{
    struct store *store = sample_store_of_size(LIMIT_BYTES);
    pthread_t readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        ck_assert_int_eq(pthread_create(&readers[i], NULL, read_while_writing, store), 0);
    for (; write_count < rounds(6000); write_count++)
        write_and_evict(store, any_number());
    is_writing = false;
    for (size_t i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    ck_assert_uint_gt(hit_count, 0);
    ck_assert_uint_eq(failure_count, 0);
    ck_assert_uint_lt(sample_stats(store).usage.entries, KEYS);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, corruption_is_never_served_and_heals);
    tcase_add_test(tests, kills_amid_writes_and_eviction_tear_no_entry);
    tcase_add_test(tests, readers_beside_an_evicting_writer_get_right_answers);
}
