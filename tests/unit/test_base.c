#include "common/base/array.h"
#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cache/entry/key.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

START_TEST(cursor_stops_at_the_end)
{
    struct buffer bytes = {0};
    buffer_add_u32(&bytes, 7);
    buffer_add_sized(&bytes, view_of_string("abc"));
    buffer_add_u64(&bytes, UINT64_MAX);

    struct cursor cursor = {.rest = buffer_view(&bytes)};
    ck_assert_uint_eq(cursor_u32(&cursor), 7);
    ck_assert(view_equal(cursor_sized(&cursor), view_of_string("abc")) && !cursor.failed);
    ck_assert(cursor_sized(&cursor).size == 0 && cursor.failed);
    buffer_release(&bytes);
}
END_TEST

START_TEST(array_keeps_its_items_as_it_grows)
{
    size_t *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 1000; i++)
        *ARRAY_PUSH(items, count) = i;
    for (size_t i = 0; i < 1000; i++)
        ck_assert_uint_eq(items[i], i);
    free(items);
}
END_TEST

START_TEST(digest_is_the_same_on_every_instruction_set)
{
    static uint8_t bytes[300000];
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (uint8_t)(i * i >> 3);
    for (size_t size = 0; size < sizeof(bytes); size += 97 + size / 16) {
        XXH128_canonical_t expected;
        XXH128_canonicalFromHash(&expected, XXH3_128bits(bytes, size));
        struct digest_text text = digest_to_text(digest_of(view_of(bytes, size)));
        struct digest parsed;
        ck_assert(digest_from_text(view_of_string(text.text), &parsed));
        ck_assert_mem_eq(parsed.bytes, expected.digest, sizeof(parsed.bytes));
    }
}
END_TEST

START_TEST(digest_of_a_string_is_that_of_its_bytes)
{
    static char text[300000];
    for (size_t i = 0; i < sizeof(text); i++)
        text[i] = (char)(1 + (i * i >> 3) % 255);
    static const size_t sizes[] = {0, 1, 240, 241, 16383, 16384, 16385, 131072, 262145};
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
        struct view bounded = view_of(text, sizes[i]);
        struct digest expected = digest_of(bounded);
        ck_assert(digest_equal(digest_of_string(&bounded), expected) && bounded.size == sizes[i]);

        char replaced = text[sizes[i]];
        text[sizes[i]] = '\0';
        struct view ended = view_of(text, UINT32_MAX);
        ck_assert(digest_equal(digest_of_string(&ended), expected) && ended.size == sizes[i]);
        text[sizes[i]] = replaced;
    }
}
END_TEST

static struct digest key_of(const char *first, const char *second)
{
    struct key key;
    struct digest digest;
    key_init(&key, "test 1");
    key_add_string(&key, "field", first);
    key_add_string(&key, "field", second);
    ck_assert(key_finish(&key, &digest));
    return digest;
}

START_TEST(key_keeps_fields_apart)
{
    ck_assert(digest_equal(key_of("a", "bc"), key_of("a", "bc")));
    ck_assert(!digest_equal(key_of("a", "bc"), key_of("ab", "c")));
    ck_assert(!digest_equal(key_of("", "a"), key_of(NULL, "a")));
}
END_TEST

START_TEST(key_covers_all_of_a_long_value)
{
    static char text[700000];
    memset(text, 'a', sizeof(text) - 1);
    struct digest original = key_of(text, "");
    for (size_t i = 0; i < sizeof(text) - 1; i += 1 + i / 2) {
        text[i] = 'b';
        ck_assert(!digest_equal(key_of(text, ""), original));
        text[i] = 'a';
    }
}
END_TEST

START_TEST(words_match_as_people_type_them)
{
    ck_assert(text_is_word(view_of_string("\xEF\xBB\xBF OFF\r\n"), "off"));
    ck_assert(!text_is_word(view_of_string("offer"), "off"));
}
END_TEST

START_TEST(printable_text_holds_no_control_character)
{
    struct buffer out = {0};
    text_add_printable(&out, view_of_string("\x1b[2J\xC3\xA9\xC2\x9B\xFF\n"));
    ck_assert_str_eq(buffer_string(&out), "\\x1b[2J\xC3\xA9\\xc2\\x9b\\xff\\x0a");
    buffer_release(&out);

    static const uint8_t dash_and_override[] = {0xE2, 0x80, 0x94, 0xE2, 0x80, 0xAE};
    text_add_printable(&out, view_of(dash_and_override, sizeof(dash_and_override)));
    ck_assert_str_eq(buffer_string(&out), "\xE2\x80\x94\\xe2\\x80\\xae");
    buffer_release(&out);
}
END_TEST

START_TEST(file_never_takes_a_standard_descriptor)
{
    close(STDIN_FILENO);
    int fd = file_open(unit_path("file"), O_WRONLY | O_CREAT);
    ck_assert_int_gt(fd, STDERR_FILENO);
    ck_assert(fcntl(fd, F_GETFD) & FD_CLOEXEC);
    ck_assert_int_eq(fcntl(STDIN_FILENO, F_GETFD), -1);
}
END_TEST

START_TEST(file_read_refuses_pipes_and_large_files)
{
    struct buffer content = {0};
    ck_assert_int_eq(mkfifo(unit_path("pipe"), 0600), 0);
    int opens = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    ck_assert_int_ge(inotify_add_watch(opens, unit_path("pipe"), IN_OPEN), 0);
    ck_assert(!file_read(unit_path("pipe"), 100, &content) && errno == EINVAL);
    ck_assert_int_eq(read(opens, &(struct inotify_event){0}, sizeof(struct inotify_event)), -1);
    ck_assert(!file_read("/proc/self/exe", 100, &content) && errno == EFBIG);
    ck_assert(file_read("/proc/self/smaps", 1 << 24, &content));
    ck_assert(view_contains(buffer_view(&content), view_of_string("[stack]")));
    buffer_release(&content);
}
END_TEST

START_TEST(warning_into_a_closed_pipe_raises_no_signal)
{
    int ends[2];
    sigset_t pending;
    ck_assert(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    ck_assert(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    file_warn("nobody reads this");
    ck_assert(sigpending(&pending) == 0 && !sigismember(&pending, SIGPIPE));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, cursor_stops_at_the_end);
    tcase_add_test(tests, array_keeps_its_items_as_it_grows);
    tcase_add_test(tests, digest_is_the_same_on_every_instruction_set);
    tcase_add_test(tests, digest_of_a_string_is_that_of_its_bytes);
    tcase_add_test(tests, key_keeps_fields_apart);
    tcase_add_test(tests, key_covers_all_of_a_long_value);
    tcase_add_test(tests, words_match_as_people_type_them);
    tcase_add_test(tests, printable_text_holds_no_control_character);
    tcase_add_test(tests, file_never_takes_a_standard_descriptor);
    tcase_add_test(tests, file_read_refuses_pipes_and_large_files);
    tcase_add_test(tests, warning_into_a_closed_pipe_raises_no_signal);
}
