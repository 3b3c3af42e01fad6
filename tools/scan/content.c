/* Tells a file's format and hands it to the part that reads it. */
#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/scan/scanner.h"

#include <elf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define PE_MAGIC 0x4550 /* "PE" and two NULs, at the offset that 0x3C holds. */

enum content {
    CONTENT_UNKNOWN,
    CONTENT_HOST,
    CONTENT_WINDOWS,
    CONTENT_BITCODE,
    CONTENT_CUBIN,
    CONTENT_FATBIN,
    CONTENT_ARCHIVE,
    CONTENT_ZIP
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

bool scanner_add(const struct scan_source *source, struct image *image, uint64_t position)
{
    struct scan_image *added = ARRAY_PUSH(source->file->images, source->file->image_count);
    if (!added) {
        image_release(image);
        scanner_damage(source, position, "memory ran out");
        return false;
    }
    *added = (struct scan_image){*image, source->offset + position, SCAN_NOWHERE, SCAN_STANDALONE,
                                 source->member};
    return true;
}

static bool starts_with(struct view bytes, const char *magic)
{
    return view_starts_with(bytes, view_of_string(magic));
}

static enum content content_of(struct view head)
{
    if (starts_with(head, ELFMAG)) {
        uint64_t machine = view_integer(head, offsetof(Elf64_Ehdr, e_machine), 2);
        return machine == EM_CUDA ? CONTENT_CUBIN : CONTENT_HOST;
    }
    if (starts_with(head, "MZ") && view_integer(head, view_integer(head, 0x3C, 4), 4) == PE_MAGIC)
        return CONTENT_WINDOWS;
    if (starts_with(head, "BC\xC0\xDE"))
        return CONTENT_BITCODE;
    if (starts_with(head, "\x50\xED\x55\xBA"))
        return CONTENT_FATBIN;
    if (starts_with(head, "!<arch>\n") || starts_with(head, "!<thin>\n"))
        return CONTENT_ARCHIVE;
    if (starts_with(head, "PK\3\4") || starts_with(head, "PK\5\6"))
        return CONTENT_ZIP;
    return CONTENT_UNKNOWN;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && text_is_word(view_of_string(dot + 1), extension);
}

/* Other content under such a name is damage. */
static bool name_promises_format(const char *path)
{
    return has_extension(path, "whl") || has_extension(path, "fatbin") ||
           has_extension(path, "cubin");
}

/* Other content may be harmless here, as a linker script or a template is. */
static bool name_suggests_code(const char *path)
{
    return has_extension(path, "so") || strstr(basename(path), ".so.") ||
           has_extension(path, "a") || has_extension(path, "o") || has_extension(path, "ptx");
}

static struct view without_byte_order_mark(struct view text)
{
    if (starts_with(text, "\xEF\xBB\xBF"))
        view_slice(text, 3, text.size - 3, &text);
    return text;
}

bool scanner_wants(const char *path, struct view head)
{
    enum content content = content_of(head);
    if (content == CONTENT_ZIP) /* Most others are data sets and checkpoints. */
        return has_extension(path, "whl") || has_extension(path, "egg");
    if (content != CONTENT_UNKNOWN || name_promises_format(path) || name_suggests_code(path))
        return true;
    struct image image;
    bool is_ptx = image_parse(&image, without_byte_order_mark(head)) == REASON_NONE;
    image_release(&image);
    return is_ptx;
}

static void scan_cubin(const struct scan_source *source)
{
    struct image image;
    enum reason failure = image_parse(&image, source->bytes);
    if (failure == REASON_UNKNOWN_IMAGE)
        scanner_damage(source, 0, "a cubin of an unknown layout");
    else if (failure)
        scanner_damage(source, 0, "a truncated or corrupt cubin");
    else
        scanner_add(source, &image, 0);
}

static bool scan_ptx(const struct scan_source *source)
{
    struct image image;
    struct view text = without_byte_order_mark(source->bytes);
    if (image_parse(&image, text) != REASON_NONE)
        return false;
    scanner_add(source, &image, source->bytes.size - text.size);
    return true;
}

void scanner_bytecode(const struct scan_source *source)
{
    if (view_contains(source->bytes, view_of_string("__cudaRegister")))
        scanner_damage(source, 0,
                       "GPU code within -flto bytecode cannot be read; inspect the linked file");
}

bool scanner_object(const struct scan_source *source)
{
    enum content content = content_of(source->bytes);
    if (content == CONTENT_HOST) {
        host_scan(source);
    } else if (content == CONTENT_CUBIN) {
        scan_cubin(source);
    } else if (content == CONTENT_BITCODE) {
        scanner_bytecode(source);
    } else if (content != CONTENT_UNKNOWN || !scan_ptx(source)) {
        search_range(source, 0, source->bytes.size, content == CONTENT_FATBIN);
        return content != CONTENT_UNKNOWN;
    }
    return true;
}

static void scan_file_content(const struct scan_source *source, unsigned origin)
{
    const struct scan_file *file = source->file;
    bool is_known = content_of(source->bytes) == CONTENT_ARCHIVE;
    if (is_known)
        archive_scan(source, origin);
    else
        is_known = scanner_object(source);

    bool is_named = origin & SCAN_NAMED;
    if (!is_known && (is_named || file->image_count || name_promises_format(file->path)))
        scanner_damage(source, 0,
                       source->bytes.size ? "not an ELF file, archive, wheel, fatbin, cubin or PTX"
                                          : "the file is empty");
    const struct scan_visitor *visitor = source->scanner->visitor;
    if (file->image_count || (is_named && is_known))
        visitor->file(visitor->context, file);
}

void scanner_content(struct scanner *scanner, const char *path, struct view bytes, unsigned origin)
{
    struct scan_file file = {.path = path};
    struct scan_source source = {.scanner = scanner, .file = &file, .bytes = bytes};
    /* They pass for a zip file and a static library, but their members are compressed again. */
    if ((origin & SCAN_NAMED) && (has_extension(path, "conda") || has_extension(path, "deb")))
        scanner_problem(scanner, path, SCAN_NOWHERE, "such a package is not read; unpack it first");
    else if (content_of(bytes) == CONTENT_ZIP)
        wheel_scan(scanner, path, bytes);
    else
        scan_file_content(&source, origin);
    while (file.image_count)
        image_release(&file.images[--file.image_count].image);
    free(file.images);
}

void scan_bytes(const struct scan_visitor *visitor, const char *name, struct view bytes)
{
    struct scanner scanner = {.visitor = visitor};
    scanner_content(&scanner, name, bytes, SCAN_NAMED);
}
