#include "common/host/cpus.h"
#include "tests/unit/unit.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

START_TEST(affinity_limits_the_allowance)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
    ck_assert_uint_eq(cpus_allowed(), 1);
}
END_TEST

/* Root is exempt from the limit, so it becomes nobody first. */
START_TEST(threads_are_not_promised_past_a_limit_on_tasks)
{
    ck_assert_uint_eq(cpus_startable_threads(4), 4);
    bool is_root = getuid() == 0;
    ck_assert(!is_root || setresuid(65534, 65534, 0) == 0);
    struct rlimit limit;
    getrlimit(RLIMIT_NPROC, &limit);
    ck_assert_int_eq(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, limit.rlim_max}), 0);
    unsigned startable = cpus_startable_threads(4);
    setrlimit(RLIMIT_NPROC, &limit);
    ck_assert(!is_root || setresuid(0, 0, 0) == 0);
    ck_assert_uint_eq(startable, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, threads_are_not_promised_past_a_limit_on_tasks);
    tcase_add_test(tests, affinity_limits_the_allowance);
}
