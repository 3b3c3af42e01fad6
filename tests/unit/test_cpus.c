#include "common/base/cpus.h"
#include "common/base/file.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void put(const char *name, const char *text)
{
    char *folder = strdup(unit_path(name));
    ck_assert(folder && file_make_folders(dirname(folder)));
    free(folder);
    int fd = file_open(unit_path(name), O_WRONLY | O_CREAT | O_TRUNC);
    ck_assert(file_write(fd, view_of_string(text)));
    file_close(fd);
}

static unsigned quota(const char *membership)
{
    put("membership", membership);
    return cpus_cgroup_quota(unit_path("membership"), unit_path("root"));
}

START_TEST(tightest_ancestor_counts_and_is_rounded_up)
{
    put("root/job/cpu.max", "250000 100000\n");
    put("root/job/step/cpu.max", "800000 100000\n");
    put("root/job/step/task/cpu.max", "max 100000\n");
    ck_assert_uint_eq(quota("0::/job/step/task\n"), 3);
    ck_assert_uint_eq(quota("0::/other\n"), 0);
}
END_TEST

START_TEST(container_sees_its_version_1_group_at_the_root)
{
    put("root/cpu/cpu.cfs_quota_us", "400000\n");
    put("root/cpu/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(quota("5:cpuset:/a\n4:cpu,cpuacct:/docker/0123\n"), 4);
    ck_assert_uint_eq(quota("5:cpuset:/a\n"), 0);
    put("root/cpu/cpu.cfs_quota_us", "-1\n");
    ck_assert_uint_eq(quota("4:cpu,cpuacct:/docker/0123\n"), 0);
}
END_TEST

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
    tcase_add_test(tests, tightest_ancestor_counts_and_is_rounded_up);
    tcase_add_test(tests, container_sees_its_version_1_group_at_the_root);
    tcase_add_test(tests, affinity_limits_the_allowance);
}
