/* A library that a program needs is initialised before a preloaded one, and finalised after it. */
#include "tests/hosts/script.h"

#include "common/base/array.h"

#include <stdlib.h>

static void run_variable(const char *name)
{
    char *text = getenv(name);
    char *words[64];
    size_t count = 0;
    for (char *word; text && count < ARRAY_COUNT(words) && (word = strtok_r(NULL, " ", &text));)
        words[count++] = word;
    script_main(words, count);
}

__attribute__((constructor)) static void run_early(void)
{
    run_variable("HOST_CONSTRUCTOR");
}

__attribute__((destructor)) static void run_late(void)
{
    run_variable("HOST_DESTRUCTOR");
}
