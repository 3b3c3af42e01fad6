#include "common/image/image.h"

#include "common/base/text.h"
#include "common/image/formats.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_SM = 9999
};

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

uint64_t image_stored_bytes(const struct image_entry *entry)
{
    if (!entry->joint_bytes)
        return entry->stored.size;
    double share = (double)entry->size_bytes / (double)entry->joint_bytes;
    return (uint64_t)(share * (double)entry->stored.size);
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
    const char *prefix = kind == CODE_PTX                        ? "compute"
                         : kind == CODE_LTO || kind == CODE_TILE ? image_kind_name(kind)
                                                                 : "sm";
    const char suffix[] = {arch.suffix, 0};
    struct arch_text result;
    snprintf(result.text, sizeof(result.text), "%s_%u%s", prefix, arch.sm, suffix);
    return result;
}

struct arch_text image_entry_text(const struct image_entry *entry)
{
    if (!entry->amd_target)
        return image_arch_text(entry->kind, entry->arch);
    struct arch_text result;
    snprintf(result.text, sizeof(result.text), "%s", entry->amd_target);
    return result;
}

const char *image_kind_name(enum code_kind kind)
{
    static const char *const names[] = {[CODE_SASS] = "sass",
                                        [CODE_PTX] = "ptx",
                                        [CODE_LTO] = "lto",
                                        [CODE_TILE] = "tile",
                                        [CODE_AMD_OBJECT] = "code_object",
                                        [CODE_SPIRV] = "spirv",
                                        [CODE_BITCODE] = "bitcode",
                                        [CODE_OTHER] = "other"};
    return names[kind];
}

const char *image_format_name(enum image_format format)
{
    static const char *const names[] = {[IMAGE_FATBIN] = "fatbin",
                                        [IMAGE_CUBIN] = "cubin",
                                        [IMAGE_PTX] = "ptx",
                                        [IMAGE_BUNDLE] = "bundle",
                                        [IMAGE_HSACO] = "hsaco"};
    return names[format];
}
