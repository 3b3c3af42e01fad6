/* Hands a file, or a member of a static library, to the part that reads its format. */
#include "tools/scan/amd_image.h"
#include "tools/scan/scanner.h"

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
    struct view text = content_without_byte_order_mark(source->bytes);
    if (image_parse(&image, text) != REASON_NONE)
        return false;
    scanner_add(source, &image, source->bytes.size - text.size);
    return true;
}

bool object_scan(const struct scan_source *source)
{
    enum content content = content_of(source->bytes);
    if (content == CONTENT_HOST) {
        host_scan(source);
    } else if (content == CONTENT_WINDOWS) {
        windows_scan(source);
    } else if (content == CONTENT_AMD_OBJECT) {
        struct image image;
        amd_image_of_code_object(&image, source->bytes);
        scanner_add(source, &image, 0);
    } else if (content == CONTENT_CUBIN) {
        scan_cubin(source);
    } else if (content == CONTENT_BITCODE) {
        scanner_bytecode(source);
    } else if (content != CONTENT_UNKNOWN || !scan_ptx(source)) {
        search_range(source, 0, source->bytes.size,
                     content == CONTENT_FATBIN || content == CONTENT_AMD_BUNDLE);
        return content != CONTENT_UNKNOWN;
    }
    return true;
}
