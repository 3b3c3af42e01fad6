#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

bool fuzz_lies_within(struct view part, struct view whole)
{
    struct view same;
    return part.size == 0 ||
           view_slice(whole, (uintptr_t)part.data - (uintptr_t)whole.data, part.size, &same);
}
