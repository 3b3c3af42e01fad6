#include "common/base/file.h"
#include "common/host/cgroup.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>

static void put(const char *name, const char *text)
{
    char *folder = strdup(unit_path(name));
    ck_assert(folder && file_make_folders(dirname(folder)));
    free(folder);
    int fd = file_open(unit_path(name), O_WRONLY | O_CREAT | O_TRUNC);
    ck_assert(file_write(fd, view_of_string(text)));
    file_close(fd);
}

static struct cgroups groups(const char *membership)
{
    put("membership", membership);
    return (struct cgroups){unit_path("membership"), unit_path("root")};
}

START_TEST(tightest_ancestor_counts_and_is_rounded_up)
{
    put("root/job/cpu.max", "250000 100000\n");
    put("root/job/step/cpu.max", "800000 100000\n");
    put("root/job/step/task/cpu.max", "max 100000\n");
    ck_assert_uint_eq(cgroup_cores(groups("0::/job/step/task\n")), 3);
    ck_assert_uint_eq(cgroup_cores(groups("0::/other\n")), CGROUP_NO_LIMIT);
}
END_TEST

START_TEST(container_sees_its_version_1_group_at_the_root)
{
    put("root/cpu/cpu.cfs_quota_us", "400000\n");
    put("root/cpu/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(cgroup_cores(groups("5:cpuset:/a\n4:cpu,cpuacct:/docker/0123\n")), 4);
    ck_assert_uint_eq(cgroup_cores(groups("5:cpuset:/a\n")), CGROUP_NO_LIMIT);
    put("root/cpu/cpu.cfs_quota_us", "-1\n");
    ck_assert_uint_eq(cgroup_cores(groups("4:cpu,cpuacct:/docker/0123\n")), CGROUP_NO_LIMIT);
}
END_TEST

START_TEST(memory_is_limited_by_either_version)
{
    put("root/job/memory.max", "8589934592\n");
    put("root/job/step/memory.max", "max\n");
    put("root/memory/slurm/memory.limit_in_bytes", "4096\n");
    ck_assert_uint_eq(cgroup_memory_bytes(groups("0::/job/step\n")), 8589934592);
    ck_assert_uint_eq(cgroup_memory_bytes(groups("7:memory:/slurm/1\n0::/job\n")), 4096);
    ck_assert_uint_eq(cgroup_memory_bytes(groups("4:cpu:/slurm\n0::/\n")), CGROUP_NO_LIMIT);
}
END_TEST

START_TEST(fullest_group_decides_how_many_tasks_are_left)
{
    put("root/job/pids.max", "100\n");
    put("root/job/pids.current", "97\n");
    put("root/job/step/pids.max", "20\n");
    put("root/job/step/pids.current", "2\n");
    put("root/pids/over/pids.max", "4\n");
    put("root/pids/over/pids.current", "6\n");
    put("root/free/pids.max", "max\n");
    put("root/free/pids.current", "6\n");
    ck_assert_uint_eq(cgroup_tasks_left(groups("0::/job/step\n")), 3);
    ck_assert_uint_eq(cgroup_tasks_left(groups("3:pids:/over\n0::/\n")), 0);
    ck_assert_uint_eq(cgroup_tasks_left(groups("0::/free\n")), CGROUP_NO_LIMIT);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, fullest_group_decides_how_many_tasks_are_left);
    tcase_add_test(tests, tightest_ancestor_counts_and_is_rounded_up);
    tcase_add_test(tests, container_sees_its_version_1_group_at_the_root);
    tcase_add_test(tests, memory_is_limited_by_either_version);
}
