#include "common/base/array.h"
#include "common/image/verdict.h"
#include "tests/unit/unit.h"

#include <cuda.h>

static void expect(enum verdict predicted, struct driver_answer answer,
                   struct settled_verdict expected)
{
    struct settled_verdict got = verdict_settle(predicted, answer);
    ck_assert_msg(got.verdict == expected.verdict && got.failure == expected.failure &&
                      got.observed == expected.observed &&
                      got.contradicted == expected.contradicted,
                  "%s with result %d gave %s, reason %d, observed %d, contradicted %d",
                  verdict_name(predicted), answer.result, verdict_name(got.verdict), got.failure,
                  got.observed, got.contradicted);
}

START_TEST(names_round_trip)
{
    static const char *const names[] = {"unknown", "sass", "ptx_jit", "no_binary", "jit_failed"};
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        ck_assert_str_eq(verdict_name(verdict), names[verdict]);
        ck_assert_int_eq(verdict_from_name(names[verdict]), verdict);
    }
    ck_assert_int_eq(verdict_from_name("ptx"), VERDICT_UNKNOWN);
    ck_assert_int_eq(verdict_from_name(NULL), VERDICT_UNKNOWN);
}
END_TEST

START_TEST(provisional_success_keeps_the_prediction)
{
    for (enum verdict predicted = 0; predicted < VERDICT_COUNT; predicted++)
        expect(predicted, (struct driver_answer){0},
               (struct settled_verdict){.verdict = predicted});
}
END_TEST

START_TEST(final_success_confirms_or_contradicts)
{
    const struct driver_answer loaded = {.is_final = true};
    const struct settled_verdict refuted = {.verdict = VERDICT_UNKNOWN, .contradicted = true};
    expect(VERDICT_SASS, loaded,
           (struct settled_verdict){.verdict = VERDICT_SASS, .observed = true});
    expect(VERDICT_PTX_JIT, loaded,
           (struct settled_verdict){.verdict = VERDICT_PTX_JIT, .observed = true});
    expect(VERDICT_UNKNOWN, loaded, (struct settled_verdict){.verdict = VERDICT_UNKNOWN});
    expect(VERDICT_NO_BINARY, loaded, refuted);
    expect(VERDICT_JIT_FAILED, loaded, refuted);
}
END_TEST

START_TEST(a_compile_proves_ptx_jit)
{
    const struct driver_answer compiled = {.is_final = true, .compiled = true};
    const struct settled_verdict agreed = {VERDICT_PTX_JIT, REASON_NONE, true, false};
    const struct settled_verdict overruled = {VERDICT_PTX_JIT, REASON_NONE, true, true};
    expect(VERDICT_PTX_JIT, compiled, agreed);
    expect(VERDICT_UNKNOWN, compiled, agreed);
    expect(VERDICT_SASS, compiled, overruled);
    expect(VERDICT_NO_BINARY, compiled, overruled);
    expect(VERDICT_JIT_FAILED, compiled, overruled);
    expect(VERDICT_SASS, (struct driver_answer){.compiled = true}, overruled);
    expect(VERDICT_JIT_FAILED, (struct driver_answer){.compiled = true},
           (struct settled_verdict){.verdict = VERDICT_JIT_FAILED});
}
END_TEST

START_TEST(image_errors_decide_the_verdict)
{
    static const struct {
        int result;
        enum verdict verdict;
        enum reason failure;
    } errors[] = {
        {CUDA_ERROR_NO_BINARY_FOR_GPU, VERDICT_NO_BINARY, REASON_NO_MATCHING_ENTRY},
        {CUDA_ERROR_INVALID_PTX, VERDICT_JIT_FAILED, REASON_INVALID_PTX},
        {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, VERDICT_JIT_FAILED, REASON_COMPILER_UNAVAILABLE},
        {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, VERDICT_JIT_FAILED, REASON_PTX_TOO_NEW},
        {CUDA_ERROR_JIT_COMPILATION_DISABLED, VERDICT_JIT_FAILED, REASON_JIT_DISABLED},
    };
    for (size_t i = 0; i < ARRAY_COUNT(errors); i++) {
        const struct driver_answer answer = {.result = errors[i].result};
        struct settled_verdict expected = {errors[i].verdict, errors[i].failure, true, false};
        ck_assert(verdict_is_image_error(answer.result));
        expect(errors[i].verdict, answer, expected);
        expect(VERDICT_UNKNOWN, answer, expected);
        expected.contradicted = true;
        expect(VERDICT_SASS, answer, expected);
        expect(VERDICT_PTX_JIT, answer, expected);
    }
}
END_TEST

START_TEST(other_errors_do_not_judge_the_prediction)
{
    static const int results[] = {CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_INVALID_CONTEXT,
                                  CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_FILE_NOT_FOUND};
    for (size_t i = 0; i < ARRAY_COUNT(results); i++) {
        for (enum verdict predicted = 0; predicted < VERDICT_COUNT; predicted++)
            expect(predicted, (struct driver_answer){.result = results[i], .is_final = true},
                   (struct settled_verdict){VERDICT_UNKNOWN, REASON_DRIVER_ERROR, false, false});
    }
    ck_assert(verdict_is_image_error(CUDA_ERROR_INVALID_IMAGE));
    ck_assert(!verdict_is_image_error(CUDA_SUCCESS));
    ck_assert(!verdict_is_image_error(CUDA_ERROR_NOT_FOUND));
    ck_assert(!verdict_is_image_error(CUDA_ERROR_OUT_OF_MEMORY));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, names_round_trip);
    tcase_add_test(tests, provisional_success_keeps_the_prediction);
    tcase_add_test(tests, final_success_confirms_or_contradicts);
    tcase_add_test(tests, a_compile_proves_ptx_jit);
    tcase_add_test(tests, image_errors_decide_the_verdict);
    tcase_add_test(tests, other_errors_do_not_judge_the_prediction);
}
