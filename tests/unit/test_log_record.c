#include "common/base/array.h"
#include "common/log/arguments.h"
#include "tests/unit/unit.h"

static void expect_line(struct record *record, const char *expected)
{
    ck_assert_str_eq((const char *)record_finish(record).data, expected);
    record_release(record);
}

START_TEST(values_nest)
{
    struct record record;
    record_init(&record, "k");
    record_string(&record, "absent", NULL);
    record_begin_array(&record, "a");
    record_number(&record, NULL, 0);
    record_string(&record, NULL, "[");
    record_begin_object(&record, NULL);
    record_end_object(&record);
    record_number(&record, NULL, UINT64_MAX);
    record_end_array(&record);
    record_bool(&record, "b", false);
    expect_line(&record, "{\"kind\":\"k\",\"a\":[0,\"[\",{},18446744073709551615],\"b\":false}\n");
}
END_TEST

START_TEST(any_bytes_become_json_text)
{
    static const char bytes[] = "\"\\\n\0\x7F\xC3\xA9\xFF\xC0\x80\xE2\x82";
    struct record record;
    record_init(&record, "k");
    record_text(&record, "\"", view_of(bytes, sizeof(bytes) - 1));
    expect_line(&record, "{\"kind\":\"k\",\"\\\"\":\"\\\"\\\\\\u000a\\u0000\\u007f\xC3\xA9"
                         "\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"}\n");
}
END_TEST

START_TEST(long_string_is_cut_between_characters)
{
    struct buffer text = {0};
    buffer_add_string(&text, "x");
    while (text.size < 3 * RECORD_MAX_STRING_BYTES)
        buffer_add_string(&text, "\xC3\xA9");
    struct record record;
    record_init(&record, buffer_string(&text));
    struct view line = record_finish(&record);
    ck_assert_uint_lt(line.size, RECORD_MAX_STRING_BYTES + 20);
    ck_assert(view_contains(line, view_of_string("\xC3\xA9...\"}\n")));
    record_release(&record);
    buffer_release(&text);
}
END_TEST

/* "|" stands between arguments. */
static const char *const command_lines[][2] = {
    {"app|--token|abc|-v", "\"app\",\"--token\",\"***\",\"-v\""},
    {"--API-Key=a b|x", "\"--API-Key=***\",\"x\""},
    {"env|AWS_SECRET_ACCESS_KEY=abc", "\"env\",\"AWS_SECRET_ACCESS_KEY=***\""},
    {"-c|app --password 'a b'", "\"-c\",\"app --password ***\""},
    {"--store=redis://me:abc@host", "\"--store=redis://***\""},
    {"-H|Authorization: Bearer abc", "\"-H\",\"Authorization:***\""},
    {"--tokenizer|bert||--max-tokens=5", "\"--tokenizer\",\"bert\",\"\",\"--max-tokens=5\""},
    {"--no-auth|--port|1", "\"--no-auth\",\"--port\",\"1\""},
};

START_TEST(secrets_are_masked)
{
    struct buffer typed = {0};
    struct buffer expected = {0};
    for (const char *at = command_lines[_i][0]; *at; at++)
        buffer_add(&typed, view_of(*at == '|' ? "" : at, 1));
    buffer_printf(&expected, "{\"kind\":\"k\",\"argv\":[%s]}\n", command_lines[_i][1]);
    struct record record;
    record_init(&record, "k");
    arguments_record(&record, LOG_FIELD(argv), buffer_view(&typed));
    expect_line(&record, buffer_string(&expected));
    buffer_release(&typed);
    buffer_release(&expected);
}
END_TEST

START_TEST(command_line_is_bounded)
{
    struct buffer typed = {0};
    for (int i = 0; i < 200; i++)
        buffer_printf(&typed, "%01000d%c", i, 0);
    struct record record;
    record_init(&record, "k");
    arguments_record(&record, LOG_FIELD(argv), buffer_view(&typed));
    struct view line = record_finish(&record);
    ck_assert_uint_lt(line.size, 65 * 262);
    ck_assert(view_contains(line, view_of_string("0...\",\"...\"]")));
    record_release(&record);
    buffer_release(&typed);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, values_nest);
    tcase_add_test(tests, any_bytes_become_json_text);
    tcase_add_test(tests, long_string_is_cut_between_characters);
    tcase_add_loop_test(tests, secrets_are_masked, 0, ARRAY_COUNT(command_lines));
    tcase_add_test(tests, command_line_is_bounded);
}
