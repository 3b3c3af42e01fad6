/* What the fuzz targets share. Each fuzz_*.c is one target. */
#pragma once

#include "common/base/view.h"

/* libFuzzer or replay.c calls it once for each input. It aborts on a fault, and else gives 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Like assert, but in every build. */
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* An empty part lies within anything. */
bool fuzz_lies_within(struct view part, struct view whole);
