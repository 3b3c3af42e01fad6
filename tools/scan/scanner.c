/* What every part of the scanner reports: images, problems and progress. */
#include "tools/scan/scanner.h"

#include "common/base/array.h"

#include <stdarg.h>
#include <stdio.h>

/* A file on disk may unpack to the floor plus this many times its size. */
enum {
    MAX_RATIO = 100,
    ALLOWANCE_FLOOR_BYTES = 64 << 20
};

void scanner_problem(struct scanner *scanner, const char *path, uint64_t offset, const char *format,
                     ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    scanner->visitor->problem(scanner->visitor->context, path, offset, cause);
}

void scanner_damage(const struct scan_source *source, uint64_t position, const char *cause)
{
    struct view member = source->member;
    scanner_problem(source->scanner, source->file->path, source->offset + position, "%s%s%.*s",
                    cause, member.size ? ", in " : "", (int)member.size,
                    member.size ? (const char *)member.data : "");
}

void scanner_advance(struct scanner *scanner, const char *path, uint64_t bytes)
{
    scanner->scanned_bytes += bytes;
    if (scanner->visitor->progress)
        scanner->visitor->progress(scanner->visitor->context, path, scanner->scanned_bytes);
}

void scanner_set_allowance(struct scanner *scanner, uint64_t file_bytes)
{
    scanner->allowance_bytes = ALLOWANCE_FLOOR_BYTES + file_bytes * MAX_RATIO;
}

bool scanner_charge(struct scanner *scanner, const char *path, uint64_t unpacked_bytes)
{
    if (unpacked_bytes < scanner->allowance_bytes) {
        scanner->allowance_bytes -= unpacked_bytes;
        return true;
    }
    if (scanner->allowance_bytes)
        scanner_problem(scanner, path, SCAN_NOWHERE,
                        "refused: the file unpacks to over 100 times its size; unpack it first");
    scanner->allowance_bytes = 0;
    return false;
}

static bool is_for_linkers(const struct image *image)
{
    for (size_t i = 0; i < image->entry_count; i++)
        if (image->entries[i].kind != CODE_LTO && image->entries[i].kind != CODE_BITCODE)
            return false;
    return image->entry_count > 0;
}

struct scan_image *scanner_add(const struct scan_source *source, struct image *image,
                               uint64_t position)
{
    struct scan_image *added = ARRAY_PUSH(source->file->images, source->file->image_count);
    *added = (struct scan_image){.image = *image,
                                 .offset = source->offset + position,
                                 .address = SCAN_NOWHERE,
                                 .role = is_for_linkers(image) ? SCAN_LINKER_ONLY : SCAN_STANDALONE,
                                 .member = source->member};
    return added;
}

void scanner_bytecode(const struct scan_source *source)
{
    if (view_contains(source->bytes, view_of_string("__cudaRegister")))
        scanner_damage(source, 0,
                       "GPU code within -flto bytecode cannot be read; inspect the linked file");
}
