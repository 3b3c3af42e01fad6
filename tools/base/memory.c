#include "tools/base/memory.h"

#include "common/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static int exit_code_without_memory = 2;

void memory_ran_out(void)
{
    file_write(STDERR_FILENO, view_of_string("jitlens: out of memory\n"));
    _exit(exit_code_without_memory);
}

void memory_set_exit_code(int exit_code)
{
    exit_code_without_memory = exit_code;
}

/* With the linker's --wrap=NAME, calls of NAME reach __wrap_NAME, and __real_NAME is the original.
 */
#define EXIT_IF(failed, type, name, parameters, arguments) \
    __typeof__(name) __real_##name, __wrap_##name;         \
    type __wrap_##name parameters                          \
    {                                                      \
        type result = __real_##name arguments;             \
        if (failed)                                        \
            memory_ran_out();                              \
        return result;                                     \
    }

EXIT_IF(!result, void *, malloc, (size_t size), (size))
EXIT_IF(!result, void *, calloc, (size_t count, size_t size), (count, size))
EXIT_IF(!result && size, void *, realloc, (void *old, size_t size), (old, size))
EXIT_IF(!result && count && size, void *, reallocarray, (void *old, size_t count, size_t size),
        (old, count, size))
EXIT_IF(!result, char *, strdup, (const char *text), (text))
EXIT_IF(!result, char *, strndup, (const char *text, size_t size), (text, size))
EXIT_IF(result &&errno == ENOMEM, int, setenv, (const char *name, const char *value, int replace),
        (name, value, replace))
