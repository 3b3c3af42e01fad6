#include "tools/cli/errors.h"

#include "common/base/file.h"
#include "tools/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const char *running_command;

__attribute__((format(printf, 2, 0))) static void print(const char *help_topic, const char *format,
                                                        va_list arguments)
{
    char *cause;
    struct buffer line = {0};
    if (vasprintf(&cause, format, arguments) < 0)
        memory_ran_out();
    buffer_add_string(&line, cause);
    if (help_topic)
        buffer_printf(&line, "; see 'jitlens help %s'", help_topic);
    file_warn(buffer_string(&line));
    buffer_release(&line);
    free(cause);
}

int error_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(NULL, format, arguments);
    va_end(arguments);
    return EXIT_BAD_INPUT;
}

int error_in_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(running_command, format, arguments);
    va_end(arguments);
    return EXIT_BAD_INPUT;
}

int error_cannot(const char *action, const char *path, enum reason reason)
{
    return error_print("cannot %s %s: %s (%s)", action, path, reason_cause(reason),
                       reason_name(reason));
}

void error_set_command(const char *name)
{
    running_command = name;
}
