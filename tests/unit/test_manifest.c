#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/deps/variant.h"
#include "tests/unit/sample_store.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

static const uint64_t HOUR_NS = 3600000000000;

static struct manifest_request request;
static struct trace trace;
static struct tiers *tiers;
static bool files_are_settled;

static void set_up(void)
{
    ck_assert_int_eq(chdir(unit_path(".")), 0);
    request = (struct manifest_request){.key = sample_key(1)};
    files_are_settled = false;
    static const struct config local_only;
    tiers_close(tiers);
    tiers = tiers_open(&local_only, sample_store(MODE_CACHE));
}

static void write_file(const char *path, const char *text)
{
    int fd = file_open(path, O_WRONLY | O_CREAT | O_TRUNC);
    ck_assert(fd >= 0 && file_write(fd, view_of_string(text)));
    file_close(fd);
}

static void set_mtime(const char *path, time_t seconds)
{
    struct timespec times[] = {{.tv_sec = seconds}, {.tv_sec = seconds}};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, times, 0), 0);
}

static void look_at(const char *path)
{
    struct stat status;
    trace_note_status(&trace, path, &status, stat(path, &status) == 0 ? 0 : errno);
}

static void include_as(const char *path, const char *text)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    trace_note_text(&trace, path, &status, files_are_settled, view_of_string(text));
}

static void write_and_include(const char *path, const char *text)
{
    write_file(path, text);
    look_at(path);
    include_as(path, text);
}

static enum reason try_to_add(struct digest *result)
{
    enum reason reason = manifest_add(tiers, &request, &trace, result);
    trace_release(&trace);
    return reason;
}

static struct digest add(void)
{
    struct digest result;
    ck_assert_int_eq(try_to_add(&result), REASON_NONE);
    return result;
}

static void expect_refusal(enum reason reason)
{
    struct digest result;
    ck_assert_int_eq(try_to_add(&result), reason);
    ck_assert_uint_eq(sample_stats(sample_store(MODE_CACHE)).usage.entries, 0);
}

static enum reason find(struct digest *result)
{
    struct manifest_miss miss;
    enum reason reason = manifest_find(tiers, &request, result, &miss);
    free(miss.name);
    return reason;
}

static void expect_hit(struct digest expected)
{
    struct digest result;
    ck_assert_int_eq(find(&result), REASON_NONE);
    ck_assert(digest_equal(result, expected));
}

static void expect_miss(enum manifest_change change, const char *name)
{
    struct digest result;
    struct manifest_miss miss;
    ck_assert_int_eq(manifest_find(tiers, &request, &result, &miss), REASON_NOT_CACHED);
    ck_assert_int_eq(miss.change, change);
    ck_assert_pstr_eq(miss.name, name);
    free(miss.name);
}

START_TEST(request_without_dependencies_hits)
{
    expect_miss(MANIFEST_NEVER_SEEN, NULL);
    struct digest result = add();
    expect_hit(result);
    ck_assert(!digest_equal(result, request.key));
    request.key = sample_key(2);
    ck_assert(!digest_equal(result, add()));
}
END_TEST

START_TEST(content_decides)
{
    write_and_include("a.h", "one");
    set_mtime("a.h", 1000);
    struct digest result = add();
    write_file("copy.h", "one");
    ck_assert_int_eq(rename("copy.h", "a.h"), 0);
    expect_hit(result);
    write_file("a.h", "two");
    set_mtime("a.h", 1000);
    expect_miss(MANIFEST_HEADER_CHANGED, "a.h");
}
END_TEST

START_TEST(shadows_and_losses_are_named)
{
    look_at("first/a.h");
    write_and_include("a.h", "");
    struct digest result = add();
    ck_assert(file_make_folders("first"));
    expect_hit(result);
    write_file("first/a.h", "");
    expect_miss(MANIFEST_HEADER_APPEARED, "first/a.h");
    ck_assert(unlink("first/a.h") == 0 && unlink("a.h") == 0);
    expect_miss(MANIFEST_HEADER_VANISHED, "a.h");
    ck_assert_int_eq(mkfifo("a.h", 0600), 0);
    expect_miss(MANIFEST_HEADER_VANISHED, "a.h");
}
END_TEST

START_TEST(newest_variants_are_kept)
{
    struct digest results[MANIFEST_MAX_VARIANTS + 1];
    for (int i = 0; i <= MANIFEST_MAX_VARIANTS; i++) {
        for (int repeat = 0; repeat < 2; repeat++) {
            write_and_include("a.h", (char[]){(char)('a' + i), '\0'});
            results[i] = add();
        }
    }
    for (int i = 1; i <= MANIFEST_MAX_VARIANTS; i++) {
        write_file("a.h", (char[]){(char)('a' + i), '\0'});
        expect_hit(results[i]);
        ck_assert(!digest_equal(results[i], results[i - 1]));
    }
    write_file("a.h", "a");
    expect_miss(MANIFEST_HEADER_CHANGED, "a.h");
}
END_TEST

START_TEST(miss_is_told_against_the_nearest_variant)
{
    for (int i = 0; i < 2; i++) {
        write_and_include("a.h", i ? "new" : "old");
        write_and_include("b.h", "one");
        add();
    }
    write_file("a.h", "old");
    write_file("b.h", "two");
    expect_miss(MANIFEST_HEADER_CHANGED, "b.h");
}
END_TEST

START_TEST(names_of_one_file_stay_one_file)
{
    write_and_include("a.h", "same");
    ck_assert_int_eq(link("a.h", "b.h"), 0);
    look_at("b.h");
    struct digest linked = add();
    ck_assert_int_eq(unlink("b.h"), 0);
    write_file("b.h", "same");
    expect_miss(MANIFEST_HEADER_CHANGED, "b.h");

    include_as("a.h", "same");
    include_as("b.h", "same");
    expect_hit(add());
    ck_assert(unlink("b.h") == 0 && symlink("a.h", "b.h") == 0);
    expect_hit(linked);
}
END_TEST

START_TEST(relative_paths_follow_the_working_folder)
{
    write_and_include("a.h", "one");
    struct digest result = add();
    ck_assert(file_make_folders("other") && chdir("other") == 0);
    write_file("a.h", "two");
    expect_miss(MANIFEST_HEADER_CHANGED, "a.h");
    write_file("a.h", "one");
    expect_hit(result);
}
END_TEST

START_TEST(movable_paths_follow_their_folder)
{
    ck_assert(file_make_folders("t1") && file_make_folders("t2") && file_make_folders("t11"));
    request.movable_folder = "t1";
    write_and_include("t1/a.h", "one");
    write_and_include("t11/b.h", "fixed");
    struct digest result = add();
    request.movable_folder = "t2";
    expect_miss(MANIFEST_HEADER_VANISHED, "t2/a.h");
    ck_assert_int_eq(rename("t1/a.h", "t2/a.h"), 0);
    expect_hit(result);
}
END_TEST

START_TEST(mtimes_count_when_asked)
{
    request.mtimes_matter = true;
    write_and_include("a.h", "one");
    expect_hit(add());
    set_mtime("a.h", 1000);
    expect_miss(MANIFEST_HEADER_CHANGED, "a.h");
}
END_TEST

START_TEST(empty_variable_differs_from_none)
{
    trace_note_variable(&trace, "SOME_KNOB", NULL);
    expect_hit(add());
    ck_assert_int_eq(setenv("SOME_KNOB", "", 1), 0);
    expect_miss(MANIFEST_VARIABLE_CHANGED, "SOME_KNOB");
    unsetenv("SOME_KNOB");
}
END_TEST

START_TEST(unsound_traces_are_not_stored)
{
    write_and_include("a.h", "one");
    write_file("a.h", "two");
    expect_refusal(REASON_HEADER_UNSTABLE);

    include_as("a.h", "one");
    include_as("a.h", "two");
    expect_refusal(REASON_HEADER_UNSTABLE);

    look_at("b.h");
    write_and_include("b.h", "");
    expect_refusal(REASON_HEADER_UNSTABLE);

    look_at("/dev/null");
    expect_refusal(REASON_SPECIAL_FILE);

    write_and_include("a.h", "auto built = __DATE__;");
    expect_refusal(REASON_USES_CLOCK);
}
END_TEST

/* A false record of the content shows whether a check reads the file or trusts its stamp. */
static enum reason check_false_record(bool from_another_boot)
{
    write_file("a.h", "one");
    include_as("a.h", "two");
    struct buffer facts = {0};
    struct buffer stamp_digests = {0};
    ck_assert(variant_write(&trace, &request, &facts, &stamp_digests));
    struct stat_cache stat_cache = {.scope = {from_another_boot, sample_key(7)}};
    struct variant_check check = {0};
    enum reason reason =
        variant_check((struct variant){buffer_view(&facts), buffer_view(&stamp_digests)}, &request,
                      &stat_cache, &check);
    variant_check_release(&check);
    stat_cache_release(&stat_cache);
    buffer_release(&facts);
    buffer_release(&stamp_digests);
    trace_release(&trace);
    return reason;
}

START_TEST(only_settled_stamps_of_this_boot_are_trusted)
{
    ck_assert_int_eq(check_false_record(false), REASON_NOT_CACHED);
    files_are_settled = true;
    ck_assert_int_eq(check_false_record(false), REASON_NONE);
    ck_assert_int_eq(check_false_record(true), REASON_NOT_CACHED);
}
END_TEST

static int watch_opens(const char *path)
{
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    ck_assert_int_ge(inotify_add_watch(watch, path, IN_OPEN), 0);
    return watch;
}

static bool was_opened(int watch)
{
    struct inotify_event events[4];
    return read(watch, events, sizeof(events)) > 0;
}

START_TEST(requests_share_the_reading_of_a_settled_header)
{
    write_file("settled.h", "one");
    write_file("recent.h", "two");
    set_mtime("settled.h", 1000);
    set_mtime("recent.h", time(NULL) + 3600);
    struct digest results[3];
    for (unsigned i = 0; i < 3; i++) {
        request.key = sample_key(i);
        include_as("settled.h", "one");
        include_as("recent.h", "two");
        results[i] = add();
    }
    clock_sleep_ns(3100 * NS_PER_MS);

    int settled = watch_opens("settled.h");
    int recent = watch_opens("recent.h");
    for (unsigned i = 0; i < 2; i++) {
        request.key = sample_key(i);
        expect_hit(results[i]);
        ck_assert(was_opened(recent));
        ck_assert(!was_opened(settled) || i == 0);
    }
    write_file("settled.h", "six");
    set_mtime("settled.h", 1000);
    request.key = sample_key(2);
    expect_miss(MANIFEST_HEADER_CHANGED, "settled.h");
}
END_TEST

START_TEST(made_up_times_prove_nothing)
{
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    struct file_stamp stamp = {.changed_ns = now_ns - HOUR_NS};
    ck_assert(file_stamp_is_settled(&stamp, now_ns));
    stamp.changed_ns = HOUR_NS;
    ck_assert(!file_stamp_is_settled(&stamp, now_ns));
}
END_TEST

static void put_part(struct view bytes)
{
    struct entry entry = {.kind = "manifest", .compiler = "", .label = ""};
    entry_add_part(&entry, "variants", bytes);
    ck_assert_int_eq(store_put(sample_store(MODE_CACHE), request.key, &entry), REASON_NONE);
}

START_TEST(damaged_manifests_never_name_the_result_wrongly)
{
    write_and_include("a.h", "one");
    struct digest stored = add();
    write_file("a.h", "two");
    struct entry entry;
    ck_assert_int_eq(store_get(sample_store(MODE_CACHE), request.key, &entry), REASON_NONE);
    struct view good = entry_part(&entry, "variants");
    struct buffer bad = {0};
    for (size_t i = 0; i < good.size * 2; i++) {
        buffer_truncate(&bad, 0);
        buffer_add(&bad, good);
        if (i < good.size)
            bad.data[i] ^= 0x81;
        else
            buffer_truncate(&bad, i - good.size);
        put_part(buffer_view(&bad));
        struct digest result;
        ck_assert(find(&result) != REASON_NONE || !digest_equal(result, stored));
    }
    buffer_release(&bad);
    entry_release(&entry);
    include_as("a.h", "two");
    expect_hit(add());
}
END_TEST

START_TEST(concurrent_writers_leave_a_sound_manifest)
{
    int children[4];
    for (int i = 0; i < 4; i++) {
        children[i] = fork();
        if (children[i] != 0)
            continue;
        char name[] = {(char)('a' + i), '\0'};
        ck_assert(file_make_folders(name) && chdir(name) == 0);
        for (int round = 0; round < 20; round++) {
            write_and_include("a.h", name);
            struct digest stored = add();
            struct digest result;
            enum reason reason = find(&result);
            ck_assert(reason ? reason == REASON_NOT_CACHED : digest_equal(result, stored));
        }
        _exit(0);
    }
    for (int i = 0; i < 4; i++)
        sample_expect_success(children[i]);
}
END_TEST

START_TEST(a_compile_that_finds_another_working_folder_is_not_kept)
{
    struct digest result;
    trace.working_folder = "/project";
    trace_note_working_folder(&trace, "/project");
    ck_assert_int_eq(trace.unusable, REASON_NONE);
    trace_note_working_folder(&trace, "/other");
    ck_assert_int_eq(try_to_add(&result), REASON_HEADER_UNSTABLE);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, request_without_dependencies_hits);
    tcase_add_test(tests, content_decides);
    tcase_add_test(tests, shadows_and_losses_are_named);
    tcase_add_test(tests, newest_variants_are_kept);
    tcase_add_test(tests, miss_is_told_against_the_nearest_variant);
    tcase_add_test(tests, names_of_one_file_stay_one_file);
    tcase_add_test(tests, relative_paths_follow_the_working_folder);
    tcase_add_test(tests, movable_paths_follow_their_folder);
    tcase_add_test(tests, mtimes_count_when_asked);
    tcase_add_test(tests, empty_variable_differs_from_none);
    tcase_add_test(tests, unsound_traces_are_not_stored);
    tcase_add_test(tests, a_compile_that_finds_another_working_folder_is_not_kept);
    tcase_add_test(tests, only_settled_stamps_of_this_boot_are_trusted);
    tcase_add_test(tests, requests_share_the_reading_of_a_settled_header);
    tcase_add_test(tests, made_up_times_prove_nothing);
    tcase_add_test(tests, damaged_manifests_never_name_the_result_wrongly);
    tcase_add_test(tests, concurrent_writers_leave_a_sound_manifest);
}
