#include "common/base/array.h"
#include "common/deps/clock_macros.h"
#include "tests/unit/unit.h"

static const struct {
    const char *text;
    bool uses_clock;
} CASES[] = {
    {"", false},
    {"__DATE__", true},
    {"x = __TIME__[7];", true},
    {"#ifdef __TIMESTAMP__\r\n", true},
    {"-DBUILT=__DATE__", true},
    {"MY__DATE__ __DATE__2 __TIME_", false},
    {"// __DATE__\nint x;", false},
    {"/* a\n __TIME__ */", false},
    {"/* never closed __TIME__", false},
    {"puts(\"__DATE__\");", false},
    {"// note\n__DATE__", true},
    {"/**/__DATE__/**/", true},
    {"f(\"/*\", __DATE__, \"*/\")", true},
    {"f(\"\\\"//\", __DATE__)", true},
    {"f('\"', __DATE__, '\"')", true},
    {"f(1'000, __TIME__[0], 2'000)", true},
    {"R\"(\" /*)\" __DATE__", true},
    {"#error don't\n__DATE__", true},
    {"\"__DATE__\\", false},
    {"__DA\\\nTE__", true},
    {"_\\\r\n\\\n_TIME_\\ \n_", true},
    {"// a \\\n/*\n__DATE__", true},
    {"#define A B_\\\n_DATE__", false},
    {"__DA\\TE__", false},
};

START_TEST(only_code_counts)
{
    ck_assert_msg(clock_macros_in(view_of_string(CASES[_i].text)) == CASES[_i].uses_clock, "%s",
                  CASES[_i].text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_code_counts, 0, ARRAY_COUNT(CASES));
}
