#include "tools/commands.h"

#include "common/base/file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 2, 0))) static void print_error(const char *command,
                                                              const char *format, va_list arguments)
{
    char *cause;
    struct buffer line = {0};
    if (vasprintf(&cause, format, arguments) < 0)
        cause = NULL;
    buffer_add_string(&line, cause);
    if (command)
        buffer_printf(&line, "; see 'jitlens help %s'", command);
    file_warn(!cause || line.failed ? "out of memory" : buffer_string(&line));
    buffer_release(&line);
    free(cause);
}

int command_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_error(NULL, format, arguments);
    va_end(arguments);
    return EXIT_BAD_INPUT;
}

int command_usage_error(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_error(command, format, arguments);
    va_end(arguments);
    return EXIT_BAD_INPUT;
}
