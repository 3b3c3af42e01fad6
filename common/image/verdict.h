/* What became of a load. */
#pragma once

#include "common/base/reason.h"

#include <stdbool.h>

/* The values of CUresult that speak of an image. */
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

const char *verdict_name(enum verdict verdict);

/* VERDICT_UNKNOWN for any other text. */
enum verdict verdict_from_name(const char *name);

/* Which decides for images that are linked: one that fails makes the whole fail, and one that needs
 * compiling makes it a JIT. */
bool verdict_is_graver(enum verdict verdict, enum verdict other);

/* What the driver was seen to do with an image. */
struct driver_answer {
    int result;    /* The first CUresult that judged the image, or 0. */
    bool is_final; /* False while a library's success may still hide a deferred error. */
    bool compiled; /* The driver ran its PTX compiler. */
};

struct settled_verdict {
    enum verdict verdict;
    enum reason failure; /* Names a result other than 0. */
    bool observed;       /* The driver's answer decided or bore out the verdict. */
    bool contradicted;   /* The answer ruled the prediction out. */
};

/* Weighs a prediction against the driver's answer; the answer wins. A pure function. */
struct settled_verdict verdict_settle(enum verdict predicted, struct driver_answer answer);

/* Whether a look-up's CUresult judges the image. "No such name", for one, does not. */
bool verdict_is_image_error(int result);
