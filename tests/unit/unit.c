#include "tests/unit/unit.h"

#include "common/base/array.h"
#include "common/base/digest.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[] = "/tmp/jitlens-unit-XXXXXX";
static bool has_folder;
static char **paths;
static size_t path_count;

const char *unit_path(const char *name)
{
    has_folder = has_folder || mkdtemp(folder);
    char **path = ARRAY_PUSH(paths, path_count);
    ck_assert(has_folder && path && asprintf(path, "%s/%s", folder, name) > 0);
    return *path;
}

uint64_t unit_random(void)
{
    static _Atomic uint64_t count;
    uint64_t number = ++count;
    struct digest digest = digest_of(view_of(&number, sizeof(number)));
    return view_integer(digest_view(&digest), 0, 8);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    if (has_folder)
        nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    TCase *tests = tcase_create("unit");
    tcase_add_checked_fixture(tests, NULL, remove_folder);
    tcase_set_timeout(tests, 120);
    unit_add_tests(tests);

    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
