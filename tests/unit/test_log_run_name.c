#include "common/base/array.h"
#include "common/base/file.h"
#include "common/log/run_name.h"
#include "tests/unit/unit.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each script starts this program twice, to print its run. Only the name in LD_PRELOAD counts, so
 * the library need not exist. */
static const struct {
    const char *script;
    bool share_a_run;
} trees[] = {
    {"\"$0\"; \"$0\"", false},
    {"export LD_PRELOAD=/none/libjitlens.so; \"$0\"; \"$0\"", false},
    {"LD_PRELOAD=/none/other.so sh -c '\"$0\"; \"$0\"; true' \"$0\"", false},
    {"LD_PRELOAD=/none/libjitlens.so sh -c '\"$0\"; (\"$0\"; true); true' \"$0\"", true},
    {"LD_PRELOAD=/none/libjitlens.so sh -c '\"$0\"; exec \"$0\"' \"$0\"", true},
};

START_TEST(processes_under_one_preload_share_a_run)
{
    struct buffer script = {0};
    struct buffer names = {0};
    char *self = realpath("/proc/self/exe", NULL);
    char *output = (char *)unit_path("names");
    buffer_printf(&script, "exec >\"$1\" 2>/dev/null; export PRINT_RUN=1; %s", trees[_i].script);
    char *argv[] = {(char *)"sh", (char *)"-c", (char *)script.data, self, output, NULL};
    pid_t shell;
    ck_assert(posix_spawnp(&shell, "sh", NULL, NULL, argv, environ) == 0);
    waitpid(shell, NULL, 0);

    size_t line_bytes = sizeof(struct run_name);
    ck_assert(file_read(output, 100, &names) && names.size == 2 * line_bytes);
    ck_assert_int_eq(memcmp(names.data, names.data + line_bytes, line_bytes) == 0,
                     trees[_i].share_a_run);
    buffer_release(&script);
    buffer_release(&names);
    free(self);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    if (getenv("PRINT_RUN")) {
        puts(run_name_of_process_tree().text);
        exit(EXIT_SUCCESS);
    }
    tcase_add_loop_test(tests, processes_under_one_preload_share_a_run, 0, ARRAY_COUNT(trees));
}
