#include "common/image/verdict.h"

#include "common/base/array.h"

#include <string.h>

const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_UNKNOWN] = "unknown",       [VERDICT_SASS] = "sass",
    [VERDICT_PTX_JIT] = "ptx_jit",       [VERDICT_NO_BINARY] = "no_binary",
    [VERDICT_JIT_FAILED] = "jit_failed",
};

static const struct image_error {
    int result;
    enum verdict verdict;
    enum reason failure;
} image_errors[] = {
    {LOAD_RESULT_NO_BINARY, VERDICT_NO_BINARY, REASON_NO_MATCHING_ENTRY},
    {LOAD_RESULT_INVALID_PTX, VERDICT_JIT_FAILED, REASON_INVALID_PTX},
    {LOAD_RESULT_COMPILER_NOT_FOUND, VERDICT_JIT_FAILED, REASON_COMPILER_UNAVAILABLE},
    {LOAD_RESULT_PTX_TOO_NEW, VERDICT_JIT_FAILED, REASON_PTX_TOO_NEW},
    {LOAD_RESULT_JIT_DISABLED, VERDICT_JIT_FAILED, REASON_JIT_DISABLED},
    /* These reject the image without telling which entry the driver chose. */
    {LOAD_RESULT_INVALID_IMAGE, VERDICT_UNKNOWN, REASON_DRIVER_ERROR},
    {LOAD_RESULT_INVALID_SOURCE, VERDICT_UNKNOWN, REASON_DRIVER_ERROR},
    {LOAD_RESULT_UNRESOLVED_SYMBOL, VERDICT_UNKNOWN, REASON_DRIVER_ERROR},
    {LOAD_RESULT_INIT_FAILED, VERDICT_UNKNOWN, REASON_DRIVER_ERROR},
};

const char *verdict_name(enum verdict verdict)
{
    return verdict_names[verdict];
}

enum verdict verdict_from_name(const char *name)
{
    for (enum verdict verdict = 0; name && verdict < VERDICT_COUNT; verdict++) {
        if (strcmp(name, verdict_names[verdict]) == 0)
            return verdict;
    }
    return VERDICT_UNKNOWN;
}

bool verdict_is_graver(enum verdict verdict, enum verdict other)
{
    static const int gravities[VERDICT_COUNT] = {[VERDICT_SASS] = 1,
                                                 [VERDICT_PTX_JIT] = 2,
                                                 [VERDICT_JIT_FAILED] = 3,
                                                 [VERDICT_NO_BINARY] = 4,
                                                 [VERDICT_UNKNOWN] = 5};
    return gravities[verdict] > gravities[other];
}

static const struct image_error *find_image_error(int result)
{
    for (size_t i = 0; i < ARRAY_COUNT(image_errors); i++) {
        if (image_errors[i].result == result)
            return &image_errors[i];
    }
    return NULL;
}

bool verdict_is_image_error(int result)
{
    return find_image_error(result) != NULL;
}

static struct settled_verdict observe(enum verdict predicted, enum verdict seen,
                                      enum reason failure)
{
    return (struct settled_verdict){
        .verdict = seen,
        .failure = failure,
        .observed = true,
        .contradicted = predicted != VERDICT_UNKNOWN && predicted != seen,
    };
}

static struct settled_verdict settle_success(enum verdict predicted, struct driver_answer answer)
{
    if (answer.compiled && (answer.is_final || predicted == VERDICT_SASS))
        return observe(predicted, VERDICT_PTX_JIT, REASON_NONE);
    if (!answer.is_final || predicted == VERDICT_UNKNOWN)
        return (struct settled_verdict){.verdict = predicted};
    if (predicted == VERDICT_SASS || predicted == VERDICT_PTX_JIT)
        return observe(predicted, predicted, REASON_NONE);
    /* A failure was predicted, but the image loaded. Nothing tells whether as SASS or from the
     * driver's cache. */
    return (struct settled_verdict){.verdict = VERDICT_UNKNOWN, .contradicted = true};
}

struct settled_verdict verdict_settle(enum verdict predicted, struct driver_answer answer)
{
    if (answer.result == LOAD_RESULT_SUCCESS)
        return settle_success(predicted, answer);
    const struct image_error *error = find_image_error(answer.result);
    if (error && error->verdict != VERDICT_UNKNOWN)
        return observe(predicted, error->verdict, error->failure);
    return (struct settled_verdict){.verdict = VERDICT_UNKNOWN, .failure = REASON_DRIVER_ERROR};
}
