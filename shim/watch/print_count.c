#include "shim/watch/print_count.h"

#include "common/base/array.h"
#include "shim/watch/got.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static atomic_uint count;

unsigned print_count(void)
{
    return count;
}

static FILE *noted_stream(FILE *stream)
{
    if (stream == stdout || stream == stderr)
        count++;
    return stream;
}

static int noted_descriptor(int fd)
{
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO)
        count++;
    return fd;
}

__attribute__((format(printf, 2, 0))) static int counted_vfprintf(FILE *stream, const char *format,
                                                                  va_list values)
{
    return vfprintf(noted_stream(stream), format, values);
}

__attribute__((format(printf, 2, 3))) static int counted_fprintf(FILE *stream, const char *format,
                                                                 ...)
{
    va_list values;
    va_start(values, format);
    int result = counted_vfprintf(stream, format, values);
    va_end(values);
    return result;
}

__attribute__((format(printf, 1, 2))) static int counted_printf(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int result = counted_vfprintf(stdout, format, values);
    va_end(values);
    return result;
}

static int counted_fputs(const char *text, FILE *stream)
{
    return fputs(text, noted_stream(stream));
}

static int counted_puts(const char *text)
{
    count++;
    return puts(text);
}

static int counted_fputc(int character, FILE *stream)
{
    return fputc(character, noted_stream(stream));
}

static int counted_putchar(int character)
{
    return counted_fputc(character, stdout);
}

static size_t counted_fwrite(const void *items, size_t item_bytes, size_t item_count, FILE *stream)
{
    return fwrite(items, item_bytes, item_count, noted_stream(stream));
}

static void counted_perror(const char *text)
{
    count++;
    perror(text);
}

static ssize_t counted_write(int fd, const void *bytes, size_t size)
{
    return write(noted_descriptor(fd), bytes, size);
}

static ssize_t counted_writev(int fd, const struct iovec *parts, int part_count)
{
    return writev(noted_descriptor(fd), parts, part_count);
}

static void *choose(const char *symbol, void *context)
{
    /* As NVRTC, nvJitLink and libNVVM of CUDA 12 and 13 import them. */
    static const struct {
        const char *name;
        void *replacement;
    } imports[] = {{"vfprintf", (void *)counted_vfprintf}, {"fprintf", (void *)counted_fprintf},
                   {"printf", (void *)counted_printf},     {"fputs", (void *)counted_fputs},
                   {"puts", (void *)counted_puts},         {"fputc", (void *)counted_fputc},
                   {"putc", (void *)counted_fputc},        {"_IO_putc", (void *)counted_fputc},
                   {"putchar", (void *)counted_putchar},   {"fwrite", (void *)counted_fwrite},
                   {"perror", (void *)counted_perror},     {"write", (void *)counted_write},
                   {"writev", (void *)counted_writev}};
    (void)context;
    for (size_t i = 0; i < ARRAY_COUNT(imports); i++)
        if (strcmp(symbol, imports[i].name) == 0)
            return imports[i].replacement;
    return NULL;
}

bool print_count_include(const struct object *library)
{
    return got_redirect(library, choose, NULL);
}
