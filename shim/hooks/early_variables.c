#include "shim/hooks/early_variables.h"

#include "common/base/array.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = {"LLVM_OVERRIDE_PRODUCER", "NV_NVVM_VERSION",
                                    "NVRTC_DISABLE_PCH"};

/* Copies, since a program that sets its title overwrites its first environment. */
static char *first_values[ARRAY_COUNT(names)];

static void copy_values(void)
{
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        first_values[i] = value ? strdup(value) : NULL;
    }
}

/* A host's own initialiser may compile before this one has run. */
__attribute__((constructor)) static void copy_values_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, copy_values);
}

bool early_variables_changed(void)
{
    static atomic_bool changed;
    copy_values_once();
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && first_values[i] ? strcmp(value, first_values[i]) != 0
                                     : value != first_values[i])
            changed = true;
    }
    return changed;
}
