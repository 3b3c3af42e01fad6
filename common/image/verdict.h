/* The verdict of a load: whether the driver ran SASS, compiled PTX or failed. It is first predicted
 * from the image, and then checked against the driver's answer. */
#pragma once

#include "common/base/reason.h"

#include <stdbool.h>

/* The values of CUresult that say something about the image itself. */
enum load_result {
    LOAD_RESULT_SUCCESS = 0,
    LOAD_RESULT_INVALID_IMAGE = 200,
    LOAD_RESULT_NO_BINARY = 209,
    LOAD_RESULT_INVALID_PTX = 218,
    LOAD_RESULT_COMPILER_NOT_FOUND = 221,
    LOAD_RESULT_PTX_TOO_NEW = 222,
    LOAD_RESULT_JIT_DISABLED = 223,
    LOAD_RESULT_INVALID_SOURCE = 300,
    LOAD_RESULT_UNRESOLVED_SYMBOL = 302,
    LOAD_RESULT_INIT_FAILED = 303
};

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_SASS,
    VERDICT_PTX_JIT,
    VERDICT_NO_BINARY,
    VERDICT_JIT_FAILED,
    VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];
const char *verdict_name(enum verdict verdict);

/* VERDICT_UNKNOWN for any other text. */
enum verdict verdict_from_name(const char *name);

/* Images that are linked together get the gravest of their verdicts: if one fails the link fails,
 * and if one needs compiling the link is a JIT. */
bool verdict_is_graver(enum verdict verdict, enum verdict other);

/* What the driver was seen to do with an image. */
struct driver_answer {
    int result;    /* The first error that concerns the image, or 0. */
    bool is_final; /* False for a library, until the look-up of a kernel reports its errors. */
    bool compiled; /* The driver ran its PTX compiler. */
};

struct settled_verdict {
    enum verdict verdict;
    enum reason failure; /* The cause, if the result is not 0. */
    bool observed;       /* The driver's answer decided or confirmed the verdict. */
    bool contradicted;   /* The answer ruled the prediction out. */
};

/* Combines a prediction with the driver's answer. Where they disagree, the answer wins. */
struct settled_verdict verdict_settle(enum verdict predicted, struct driver_answer answer);

/* Whether the CUresult of a kernel look-up blames the image. CUDA_ERROR_NOT_FOUND, for one, does
 * not. */
bool verdict_is_image_error(int result);
