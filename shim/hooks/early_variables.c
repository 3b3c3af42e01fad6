#include "shim/hooks/early_variables.h"

#include "common/base/array.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* The loader's note of where the first stack frame starts. */
extern const void *const first_frame __asm__("__libc_stack_end");

static const char *const names[] = {"LLVM_OVERRIDE_PRODUCER", "NV_NVVM_VERSION",
                                    "NVRTC_DISABLE_PCH"};

/* Copies, since a program that sets its title overwrites its first environment. */
static char *first_values[ARRAY_COUNT(names)];
static atomic_bool changed;

static bool differ(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) != 0 : a != b;
}

/* exec puts the arguments, the environment and the program's path one after another above the first
 * stack frame, and setenv does not change them. Mistaking an argument for NAME=VALUE only costs a
 * bypass. If that area cannot be found, as under `ld.so PROGRAM`, we use the current value. */
static const char *value_at_exec(const char *name)
{
    const char *text = program_invocation_name;
    uintptr_t end = getauxval(AT_EXECFN);
    if ((uintptr_t)text < (uintptr_t)first_frame || (uintptr_t)text >= end)
        return getenv(name);
    const char *value = NULL;
    for (size_t length = strlen(name); (uintptr_t)text < end; text += strlen(text) + 1)
        if (strncmp(text, name, length) == 0 && text[length] == '=')
            value = text + length + 1;
    return value;
}

/* The initialisers of the program's libraries have run by now, and may have changed one. */
static void copy_values(void)
{
    int saved_errno = errno;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        first_values[i] = value ? strdup(value) : NULL;
        if (differ(value, value_at_exec(names[i])))
            changed = true;
    }
    errno = saved_errno;
}

/* A host's own initialiser may compile before this one has run. */
__attribute__((constructor)) static void copy_values_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, copy_values);
}

bool early_variables_changed(void)
{
    copy_values_once();
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (differ(getenv(names[i]), first_values[i]))
            changed = true;
    return changed;
}
