/* Tells an image's format by its first bytes, and hands it to the parser of that format. */
#include "common/image/formats.h"

#include <elf.h>

#define FATBIN_MAGIC "\x50\xED\x55\xBA"
#define WRAPPER_MAGIC "\xB1\x43\x62\x46"

enum {
    MAGIC_BYTES = 4
};

struct wrapper_layout {
    uint32_t magic;
    uint32_t version;
    const void *container;
    const void *const *link_inputs; /* Version 1 keeps something else here. */
};

/* Stops at the first byte that differs, so a shorter string is not overrun. */
static bool has_magic(struct view bytes, const char *magic)
{
    for (size_t i = 0; i < MAGIC_BYTES; i++) {
        if (i == bytes.size || bytes.data[i] != (uint8_t)magic[i])
            return false;
    }
    return true;
}

static enum reason parse_by_magic(struct image *image, struct view bytes)
{
    if (has_magic(bytes, FATBIN_MAGIC))
        return fatbin_parse(image, bytes);
    if (has_magic(bytes, ELFMAG))
        return cubin_parse(image, bytes);
    return ptx_parse(image, bytes);
}

enum reason image_parse(struct image *image, struct view bytes)
{
    *image = (struct image){0};
    if (bytes.size > IMAGE_MAX_BYTES)
        bytes.size = IMAGE_MAX_BYTES;
    enum reason failure = parse_by_magic(image, bytes);
    if (failure)
        image_release(image);
    return failure;
}

enum reason image_parse_pointer(struct image *image, const void *pointer)
{
    if (pointer)
        return image_parse(image, view_of(pointer, IMAGE_MAX_BYTES));
    *image = (struct image){0};
    return REASON_NULL_IMAGE;
}

bool image_unwrap(const void *pointer, struct image_wrapper *wrapper)
{
    if (!pointer || !has_magic(view_of(pointer, MAGIC_BYTES), WRAPPER_MAGIC))
        return false;
    struct wrapper_layout layout;
    memcpy(&layout, pointer, offsetof(struct wrapper_layout, container));
    if (layout.version != 1 && layout.version != 2)
        return false;
    memcpy(&layout, pointer, sizeof(layout));
    wrapper->container = layout.container;
    wrapper->link_inputs = layout.version == 2 ? layout.link_inputs : NULL;
    return true;
}
