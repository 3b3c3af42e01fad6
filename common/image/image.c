#include "common/image/image.h"

#include "common/base/text.h"
#include "common/image/formats.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#define FATBIN_MAGIC "\x50\xED\x55\xBA"
#define WRAPPER_MAGIC "\xB1\x43\x62\x46"

enum {
    MAGIC_BYTES = 4,
    MAX_SM = 9999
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

enum reason image_set_bare(struct image *image, enum image_format format,
                           const struct image_entry *entry)
{
    image->entries = malloc(sizeof(*entry));
    if (!image->entries)
        return REASON_OUT_OF_MEMORY;
    image->entries[0] = *entry;
    image->entries[0].size_bytes = entry->stored.size;
    image->entry_count = 1;
    image->format = format;
    image->bytes = entry->stored;
    return REASON_NONE;
}

void image_release(struct image *image)
{
    free(image->entries);
    *image = (struct image){0};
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

bool image_parse_arch(struct view text, struct arch *arch)
{
    char suffix = 0;
    if (text.size && (text.data[text.size - 1] == 'a' || text.data[text.size - 1] == 'f'))
        suffix = (char)text.data[--text.size];
    uint64_t sm;
    if (!text_parse_u64(text, &sm) || sm == 0 || sm > MAX_SM)
        return false;
    *arch = (struct arch){(unsigned)sm, suffix};
    return true;
}

struct arch_text image_arch_text(enum code_kind kind, struct arch arch)
{
    const char *prefix = kind == CODE_PTX ? "compute" : kind == CODE_LTO ? "lto" : "sm";
    const char suffix[] = {arch.suffix, 0};
    struct arch_text result;
    snprintf(result.text, sizeof(result.text), "%s_%u%s", prefix, arch.sm, suffix);
    return result;
}

const char *image_kind_name(enum code_kind kind)
{
    static const char *const names[] = {
        [CODE_SASS] = "sass", [CODE_PTX] = "ptx", [CODE_LTO] = "lto", [CODE_OTHER] = "other"};
    return names[kind];
}

const char *image_format_name(enum image_format format)
{
    static const char *const names[] = {
        [IMAGE_FATBIN] = "fatbin", [IMAGE_CUBIN] = "cubin", [IMAGE_PTX] = "ptx"};
    return names[format];
}
