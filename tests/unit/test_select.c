#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/image/select.h"
#include "tests/unit/image_builder.h"
#include "tests/unit/unit.h"

#define TABLE_PATH FIXTURES_DIR "/selection_sm_90.tsv"

struct outcome {
    enum verdict verdict;
    size_t position; /* Of the selected entry, from 1; 0 for none. */
    int result;
};

static const struct rule {
    const char *image;
    struct select_target target;
    struct outcome expected;
} rules[] = {
    /* SASS beats PTX; then the nearest architecture, then the most specific code. */
    {"compute_90a+sm_90", {.sm = 90}, {VERDICT_SASS, 2, 0}},
    {"sm_90+sm_90a", {.sm = 90}, {VERDICT_SASS, 2, 0}},
    {"sm_80+sm_86+sm_90+compute_89", {.sm = 89}, {VERDICT_SASS, 2, 0}},
    {"sm_89+compute_75+compute_86+compute_100", {.sm = 90}, {VERDICT_PTX_JIT, 3, 0}},
    {"compute_90a+compute_90", {.sm = 90}, {VERDICT_PTX_JIT, 1, 0}},
    /* Ties. */
    {"sm_90+sm_90", {.sm = 90}, {VERDICT_SASS, 1, 0}},
    {"compute_80+compute_80", {.sm = 90}, {VERDICT_PTX_JIT, 1, 0}},
    {"compute_90+compute_90", {.sm = 90}, {VERDICT_PTX_JIT, 2, 0}},
    /* Suffixes. */
    {"sm_100a+compute_100a", {.sm = 103}, {VERDICT_NO_BINARY, 0, 209}},
    {"compute_90a+compute_80", {.sm = 100}, {VERDICT_PTX_JIT, 2, 0}},
    {"sm_100f", {.sm = 103}, {VERDICT_SASS, 1, 0}},
    {"compute_120f", {.sm = 121}, {VERDICT_PTX_JIT, 1, 0}},
    {"compute_101f", {.sm = 110}, {VERDICT_PTX_JIT, 1, 0}},
    {"compute_100f", {.sm = 101}, {VERDICT_NO_BINARY, 0, 209}},
    {"sm_103f+compute_103f", {.sm = 100}, {VERDICT_NO_BINARY, 0, 209}},
    {"sm_100f+compute_100f", {.sm = 120}, {VERDICT_NO_BINARY, 0, 209}},
    /* Failures. */
    {"lto_90", {.sm = 90}, {VERDICT_NO_BINARY, 0, 209}},
    {"bare:sm_80", {.sm = 90}, {VERDICT_NO_BINARY, 0, 209}},
    {"bare:compute_100", {.sm = 90}, {VERDICT_JIT_FAILED, 1, 218}},
    {"compute_80+compute_90@9.1",
     {.sm = 90, .driver_version = 13000},
     {VERDICT_JIT_FAILED, 2, 222}},
    {"compute_90@8.8", {.sm = 90, .driver_version = 13000}, {VERDICT_PTX_JIT, 1, 0}},
    {"compute_90@99.0", {.sm = 90}, {VERDICT_PTX_JIT, 1, 0}},
    /* The driver's switches. */
    {"sm_90+compute_80", {.sm = 90, .force_jit = true}, {VERDICT_PTX_JIT, 2, 0}},
    {"sm_90", {.sm = 90, .force_jit = true}, {VERDICT_NO_BINARY, 0, 209}},
    {"bare:sm_90", {.sm = 90, .force_jit = true}, {VERDICT_SASS, 1, 0}},
    {"compute_80", {.sm = 90, .disable_jit = true}, {VERDICT_JIT_FAILED, 1, 223}},
    {"compute_100", {.sm = 90, .disable_jit = true}, {VERDICT_NO_BINARY, 0, 209}},
    /* Tegra. */
    {"sm_80+sm_87", {.sm = 87}, {VERDICT_SASS, 2, 0}},
    {"sm_86+sm_87", {.sm = 89}, {VERDICT_SASS, 1, 0}},
    {"sm_75+compute_75", {.sm = 87}, {VERDICT_PTX_JIT, 2, 0}},
    {"sm_80+compute_80", {.sm = 87}, {VERDICT_UNKNOWN, 0, 0}},
    {"bare:sm_70", {.sm = 72}, {VERDICT_UNKNOWN, 0, 0}},
    {"sm_87", {.sm = 89}, {VERDICT_UNKNOWN, 0, 0}},
    {"sm_100", {.sm = 101}, {VERDICT_UNKNOWN, 0, 0}},
    /* sm_101 became sm_110. */
    {"sm_101", {.sm = 103}, {VERDICT_NO_BINARY, 0, 209}},
    {"sm_101+compute_90", {.sm = 110}, {VERDICT_UNKNOWN, 0, 0}},
    {"compute_101a+compute_90", {.sm = 110}, {VERDICT_UNKNOWN, 0, 0}},
    {"compute_101+compute_103", {.sm = 110}, {VERDICT_UNKNOWN, 0, 0}},
    {"sm_101+sm_110", {.sm = 110}, {VERDICT_SASS, 2, 0}},
    /* CU_PREFER_PTX. */
    {"sm_80+compute_86", {.sm = 86, .may_prefer_ptx = true}, {VERDICT_UNKNOWN, 0, 0}},
    {"sm_86+compute_86", {.sm = 86, .may_prefer_ptx = true}, {VERDICT_SASS, 1, 0}},
    {"sm_80", {.sm = 86, .may_prefer_ptx = true}, {VERDICT_SASS, 1, 0}},
    /* An entry that jitlens cannot read might be the driver's choice. */
    {"other_90+compute_80", {.sm = 90}, {VERDICT_UNKNOWN, 0, 0}},
    {"other_100+compute_80", {.sm = 90}, {VERDICT_PTX_JIT, 2, 0}},
    {"other_90+sm_90", {.sm = 90}, {VERDICT_SASS, 2, 0}},
};

/* False when the case is malformed. */
static bool predict(struct view name, const struct select_target *target, struct outcome *outcome)
{
    struct buffer bytes = {0};
    if (!builder_add_case(&bytes, name))
        return false;
    struct image image;
    ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_NONE);
    struct selection selection = select_entry(&image, target);
    size_t position = selection.entry ? (size_t)(selection.entry - image.entries) + 1 : 0;
    *outcome = (struct outcome){selection.verdict, position, selection.result};
    image_release(&image);
    buffer_release(&bytes);
    return true;
}

START_TEST(selection_follows_the_rules)
{
    for (const struct rule *rule = rules; rule < rules + ARRAY_COUNT(rules); rule++) {
        struct outcome got = {0};
        ck_assert(predict(view_of_string(rule->image), &rule->target, &got));
        ck_assert_msg(got.verdict == rule->expected.verdict &&
                          got.position == rule->expected.position &&
                          got.result == rule->expected.result,
                      "%s on sm_%u gave %s, entry %zu, result %d", rule->image, rule->target.sm,
                      verdict_name(got.verdict), got.position, got.result);
    }
}
END_TEST

START_TEST(empty_image_has_no_prediction)
{
    struct image image = {0};
    ck_assert_int_eq(select_entry(&image, &(struct select_target){.sm = 90}).verdict,
                     VERDICT_UNKNOWN);
}
END_TEST

START_TEST(driver_version_limits_the_isa)
{
    static const unsigned releases[][3] = {
        {10020, 6, 5}, {11000, 7, 0}, {11080, 7, 8}, {12000, 8, 0}, {12050, 8, 5},  {12060, 8, 5},
        {12080, 8, 7}, {12090, 8, 8}, {13000, 9, 0}, {13010, 9, 1}, {14020, 10, 2},
    };
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++) {
        struct isa_version isa = select_newest_isa(releases[i][0]);
        ck_assert_msg(isa.major == releases[i][1] && isa.minor == releases[i][2],
                      "driver %u gave ISA %u.%u", releases[i][0], isa.major, isa.minor);
    }
}
END_TEST

static bool apply_environment(struct view name, struct select_target *target)
{
    target->force_jit = view_equal(name, view_of_string("CUDA_FORCE_PTX_JIT=1")) ||
                        view_equal(name, view_of_string("CUDA_FORCE_JIT=1"));
    target->disable_jit = view_equal(name, view_of_string("CUDA_DISABLE_PTX_JIT=1")) ||
                          view_equal(name, view_of_string("CUDA_DISABLE_JIT=1"));
    return target->force_jit || target->disable_jit || view_equal(name, view_of_string("-")) ||
           view_equal(name, view_of_string("CUDA_MODULE_LOADING=EAGER"));
}

static void check_row(struct view row, size_t line)
{
    struct select_target target = {.sm = 90, .driver_version = 13000};
    struct view fields[3] = {0};
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        text_next_field(&row, '\t', &fields[i]);
    uint64_t result = 0;
    uint64_t position = 0;
    struct outcome got = {0};
    ck_assert_msg(apply_environment(fields[0], &target) && text_parse_u64(fields[2], &result) &&
                      text_parse_u64(row, &position) && predict(fields[1], &target, &got),
                  TABLE_PATH ":%zu: malformed row", line);
    ck_assert_msg((uint64_t)got.result == result && (got.result ? 0 : got.position) == position,
                  TABLE_PATH ":%zu: predicted result %d and entry %zu", line, got.result,
                  got.position);
}

START_TEST(selection_agrees_with_the_real_driver)
{
    struct buffer table = {0};
    ck_assert_msg(file_read(TABLE_PATH, 1 << 20, &table), "cannot read " TABLE_PATH);
    struct view rest = text_trim(buffer_view(&table));
    struct view row = {0};
    text_next_field(&rest, '\n', &row);
    ck_assert_msg(text_is_word(row, "environment\tcase\tresult\tchosen_entry") && rest.size,
                  TABLE_PATH ": expected a header and rows");
    for (size_t line = 2; text_next_field(&rest, '\n', &row); line++)
        check_row(text_trim(row), line);
    buffer_release(&table);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, selection_follows_the_rules);
    tcase_add_test(tests, empty_image_has_no_prediction);
    tcase_add_test(tests, driver_version_limits_the_isa);
    tcase_add_test(tests, selection_agrees_with_the_real_driver);
}
