/* Tells a file's format by its first bytes and its name. */
#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/scan/amd_image.h"
#include "tools/scan/scanner.h"

#include <elf.h>

#define PE_MAGIC 0x4550 /* "PE" and two NULs, at the offset that 0x3C holds. */

#define MAGIC(offset, text, content)            \
    {                                           \
        text, offset, sizeof(text) - 1, content \
    }

static const struct {
    const char *text;
    size_t offset, size;
    enum content content;
} magics[] = {
    MAGIC(257, "ustar\0", CONTENT_TAR), /* First, since a tar file starts with any name. */
    MAGIC(257, "ustar  \0", CONTENT_TAR),
    MAGIC(0, "BC\xC0\xDE", CONTENT_BITCODE),
    MAGIC(0, "\x50\xED\x55\xBA", CONTENT_FATBIN),
    MAGIC(0, "!<arch>\n", CONTENT_ARCHIVE),
    MAGIC(0, "!<thin>\n", CONTENT_ARCHIVE),
    MAGIC(0, "PK\3\4", CONTENT_ZIP),
    MAGIC(0, "PK\5\6", CONTENT_ZIP),
    MAGIC(0, "\x1F\x8B\x08", CONTENT_COMPRESSED),     /* gzip */
    MAGIC(4, "1AY&SY", CONTENT_COMPRESSED),           /* bzip2 */
    MAGIC(0, "\3757zXZ\0", CONTENT_COMPRESSED),       /* xz */
    MAGIC(0, "\x28\xB5\x2F\xFD", CONTENT_COMPRESSED), /* zstd */
    MAGIC(0, "\x50\x2A\x4D\x18", CONTENT_COMPRESSED), /* zstd, from pzstd */
    MAGIC(0, "\x04\x22\x4D\x18", CONTENT_COMPRESSED), /* LZ4 */
    MAGIC(0, "7z\xBC\xAF\x27\x1C", CONTENT_FOREIGN_ARCHIVE),
    MAGIC(0, "Rar!\x1A\x07", CONTENT_FOREIGN_ARCHIVE),
    MAGIC(0, "\xED\xAB\xEE\xDB", CONTENT_FOREIGN_ARCHIVE), /* RPM */
    MAGIC(0, "07070100", CONTENT_FOREIGN_ARCHIVE),         /* cpio */
    MAGIC(0, "hsqs", CONTENT_FOREIGN_ARCHIVE),             /* SquashFS */
    MAGIC(32, "SIF_MAGIC", CONTENT_FOREIGN_ARCHIVE),       /* Apptainer */
    MAGIC(0, "LZIP\1", CONTENT_FOREIGN_ARCHIVE),
    MAGIC(0, "\x5D\0\0\x80\0\xFF", CONTENT_FOREIGN_ARCHIVE), /* LZMA */
    MAGIC(0, "\x1F\x9D\x90", CONTENT_FOREIGN_ARCHIVE),       /* compress */
    MAGIC(0, "MSCF\0\0\0\0", CONTENT_FOREIGN_ARCHIVE),       /* Cabinet */
};

static bool starts_with(struct view bytes, const char *magic)
{
    return view_starts_with(bytes, view_of_string(magic));
}

enum content content_of(struct view head)
{
    if (starts_with(head, ELFMAG)) {
        uint64_t machine = view_integer(head, offsetof(Elf64_Ehdr, e_machine), 2);
        return machine == EM_CUDA     ? CONTENT_CUBIN
               : machine == EM_AMDGPU ? CONTENT_AMD_OBJECT
                                      : CONTENT_HOST;
    }
    if (starts_with(head, "MZ") && view_integer(head, view_integer(head, 0x3C, 4), 4) == PE_MAGIC)
        return CONTENT_WINDOWS;
    for (size_t i = 0; i < ARRAY_COUNT(magics); i++) {
        struct view found;
        if (view_slice(head, magics[i].offset, magics[i].size, &found) &&
            view_equal(found, view_of(magics[i].text, magics[i].size)))
            return magics[i].content;
    }
    return amd_image_is_bundle(head) ? CONTENT_AMD_BUNDLE : CONTENT_UNKNOWN;
}

bool content_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && text_is_word(view_of_string(dot + 1), extension);
}

bool content_is_promised(const char *path)
{
    static const char *const extensions[] = {"conda", "cubin", "deb", "fatbin", "hsaco",
                                             "jar",   "pex",   "pyz", "run",    "tar",
                                             "tgz",   "whl",   "zip"};
    for (size_t i = 0; i < ARRAY_COUNT(extensions); i++)
        if (content_has_extension(path, extensions[i]))
            return true;
    return strstr(basename(path), ".tar.") &&
           (content_has_extension(path, "gz") || content_has_extension(path, "zst") ||
            content_has_extension(path, "xz") || content_has_extension(path, "bz2"));
}

/* Unknown content under these names is no damage: it may be a linker script or a template. */
static bool name_suggests_code(const char *path)
{
    return content_has_extension(path, "so") || strstr(basename(path), ".so.") ||
           content_has_extension(path, "a") || content_has_extension(path, "o") ||
           content_has_extension(path, "ptx");
}

struct view content_without_byte_order_mark(struct view text)
{
    if (starts_with(text, "\xEF\xBB\xBF"))
        view_slice(text, 3, text.size - 3, &text);
    return text;
}

bool content_is_cuda_image(struct view head)
{
    enum content content = content_of(head);
    if (content != CONTENT_UNKNOWN)
        return content == CONTENT_CUBIN || content == CONTENT_FATBIN;
    struct image image;
    bool is_ptx = image_parse(&image, content_without_byte_order_mark(head)) == REASON_NONE;
    image_release(&image);
    return is_ptx;
}

bool content_is_wanted(const char *path, struct view head)
{
    return content_of(head) != CONTENT_UNKNOWN || content_is_promised(path) ||
           name_suggests_code(path) || content_is_cuda_image(head);
}
