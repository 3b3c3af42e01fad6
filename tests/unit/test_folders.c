#include "common/base/file.h"
#include "common/host/folders.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *make_private(void)
{
    char *path = folders_private(unit_path(""));
    ck_assert_ptr_nonnull(path);
    return path;
}

START_TEST(private_folder_is_not_a_link)
{
    char *path = make_private();
    ck_assert(rename(path, unit_path("other")) == 0 && symlink("other", path) == 0);
    ck_assert_ptr_null(folders_private(unit_path("")));
    free(path);
}
END_TEST

START_TEST(private_folder_is_not_writable_by_others)
{
    char *path = make_private();
    ck_assert(chmod(path, 0777) == 0);
    ck_assert_ptr_null(folders_private(unit_path("")));
    free(path);
}
END_TEST

START_TEST(private_folder_is_not_another_users)
{
    char *path = make_private();
    ck_assert(chown(path, 12345, 12345) == 0);
    ck_assert_ptr_null(folders_private(unit_path("")));
    free(path);
}
END_TEST

START_TEST(read_only_home_serves_only_readers)
{
    uid_t user = geteuid();
    const char *store = unit_path(".cache/jitlens");
    ck_assert(file_make_folders(store) && setenv("HOME", unit_path(""), 1) == 0);
    ck_assert(chmod(unit_path(""), 0755) == 0 && chmod(unit_path(".cache"), 0755) == 0);
    ck_assert(chmod(store, 0555) == 0);
    ck_assert(user != 0 || seteuid(12345) == 0); /* Root may write anywhere. */
    char *for_writer = folders_in_home("UNSET_VARIABLE", ".cache", "jitlens", false);
    char *for_reader = folders_in_home("UNSET_VARIABLE", ".cache", "jitlens", true);
    ck_assert(seteuid(user) == 0);
    ck_assert_ptr_null(for_writer);
    ck_assert_pstr_eq(for_reader, store);
    free(for_reader);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, private_folder_is_not_a_link);
    tcase_add_test(tests, private_folder_is_not_writable_by_others);
    tcase_add_test(tests, read_only_home_serves_only_readers);
    if (geteuid() == 0)
        tcase_add_test(tests, private_folder_is_not_another_users);
    else
        puts("Skipped private_folder_is_not_another_users: only root can give a folder away.");
}
