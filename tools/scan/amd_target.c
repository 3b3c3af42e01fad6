#include "tools/scan/amd_target.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/base/names.h"

#include <fnmatch.h>
#include <stdio.h>

struct target_id {
    char processor[24];
    char sramecc, xnack; /* '+', '-', or 0 for either. */
};

/* `machine` is the low byte of e_flags. `generic` is the generic target that the runtime falls back
 * on: "" if there is none, and NULL if we do not know. */
static const struct processor {
    const char *name;
    uint8_t machine;
    const char *generic;
} processors[] = {
    // clang-format off
    {"gfx700", 0x22, ""}, {"gfx701", 0x23, ""}, {"gfx702", 0x24, ""}, {"gfx801", 0x28, ""},
    {"gfx802", 0x29, ""}, {"gfx803", 0x2A, ""}, {"gfx805", 0x3C, ""}, {"gfx810", 0x2B, ""},
    {"gfx908", 0x30, ""}, {"gfx90a", 0x3F, ""},
    {"gfx9-generic", 0x51, ""},
    {"gfx900", 0x2C, "gfx9-generic"}, {"gfx902", 0x2D, "gfx9-generic"},
    {"gfx904", 0x2E, "gfx9-generic"}, {"gfx906", 0x2F, "gfx9-generic"},
    {"gfx909", 0x31, "gfx9-generic"}, {"gfx90c", 0x32, "gfx9-generic"},
    {"gfx9-4-generic", 0x5F, ""},
    {"gfx940", 0x40, NULL}, {"gfx941", 0x4B, NULL},
    {"gfx942", 0x4C, "gfx9-4-generic"}, {"gfx950", 0x4F, "gfx9-4-generic"},
    {"gfx10-1-generic", 0x52, ""},
    {"gfx1010", 0x33, "gfx10-1-generic"}, {"gfx1011", 0x34, "gfx10-1-generic"},
    {"gfx1012", 0x35, "gfx10-1-generic"}, {"gfx1013", 0x42, "gfx10-1-generic"},
    {"gfx10-3-generic", 0x53, ""},
    {"gfx1030", 0x36, "gfx10-3-generic"}, {"gfx1031", 0x37, "gfx10-3-generic"},
    {"gfx1032", 0x38, "gfx10-3-generic"}, {"gfx1033", 0x39, "gfx10-3-generic"},
    {"gfx1034", 0x3E, "gfx10-3-generic"}, {"gfx1035", 0x3D, "gfx10-3-generic"},
    {"gfx1036", 0x45, "gfx10-3-generic"},
    {"gfx11-generic", 0x54, ""},
    {"gfx1100", 0x41, "gfx11-generic"}, {"gfx1101", 0x46, "gfx11-generic"},
    {"gfx1102", 0x47, "gfx11-generic"}, {"gfx1103", 0x44, "gfx11-generic"},
    {"gfx1150", 0x43, "gfx11-generic"}, {"gfx1151", 0x4A, "gfx11-generic"},
    {"gfx1152", 0x55, NULL}, {"gfx1153", 0x58, NULL},
    {"gfx12-generic", 0x59, ""},
    {"gfx1200", 0x48, "gfx12-generic"}, {"gfx1201", 0x4E, "gfx12-generic"},
    {"gfx1250", 0x49, NULL}, {"gfx1251", 0x5A, NULL},
    // clang-format on
};

static bool read_feature(struct view text, struct target_id *id)
{
    char sign = (char)view_integer(text, text.size - 1, 1);
    if (sign != '+' && sign != '-')
        return false;
    text.size--;
    char *feature = text_is_word(text, "xnack")     ? &id->xnack
                    : text_is_word(text, "sramecc") ? &id->sramecc
                                                    : NULL;
    if (!feature || *feature)
        return false;
    *feature = sign;
    return true;
}

static bool read_id(struct view text, struct target_id *id)
{
    *id = (struct target_id){0};
    struct view field;
    if (!text_next_field(&text, ':', &field) || field.size >= sizeof(id->processor))
        return false;
    for (size_t i = 0; i < field.size; i++)
        id->processor[i] = (char)text_lower(field.data[i]);
    while (text_next_field(&text, ':', &field))
        if (!read_feature(field, id))
            return false;
    return fnmatch("gfx@([6-9]|1[0-9])@([0-9][0-9a-f]|?(-[0-9])-generic)", id->processor,
                   FNM_EXTMATCH) == 0;
}

static struct target_id id_of(const char *name)
{
    struct target_id id;
    read_id(view_of_string(name), &id);
    return id;
}

static const char *name_of_id(const struct target_id *id)
{
    struct buffer text = {0};
    buffer_add_string(&text, id->processor);
    if (id->sramecc)
        buffer_printf(&text, ":sramecc%c", id->sramecc);
    if (id->xnack)
        buffer_printf(&text, ":xnack%c", id->xnack);
    return name_from_buffer(&text);
}

const char *amd_target_parse(struct view text)
{
    struct target_id id;
    return read_id(text, &id) ? name_of_id(&id) : NULL;
}

const char *amd_target_of_flags(uint32_t flags, bool has_features)
{
    static const char settings[] = {0, 0, '-', '+'}; /* Not supported, either, off and on. */
    for (size_t i = 0; i < ARRAY_COUNT(processors); i++) {
        if (processors[i].machine != (flags & 0xFF))
            continue;
        struct target_id id = id_of(processors[i].name);
        id.xnack = settings[has_features ? flags >> 8 & 3 : 0];
        id.sramecc = settings[has_features ? flags >> 10 & 3 : 0];
        return name_of_id(&id);
    }
    return NULL;
}

static bool agrees(const struct target_id *code, const char *processor, const struct target_id *gpu)
{
    return strcmp(code->processor, processor) == 0 &&
           (!code->xnack || !gpu->xnack || code->xnack == gpu->xnack) &&
           (!code->sramecc || !gpu->sramecc || code->sramecc == gpu->sramecc);
}

bool amd_target_matches(const char *built_for, const char *wanted)
{
    struct target_id code = id_of(built_for), gpu = id_of(wanted);
    return agrees(&code, gpu.processor, &gpu);
}

static const struct image_entry *find_object(const struct image *image, const char *processor,
                                             const struct target_id *gpu)
{
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        if (entry->kind != CODE_AMD_OBJECT ||
            strncmp(entry->amd_target, processor, strlen(processor)) != 0)
            continue;
        struct target_id code = id_of(entry->amd_target);
        if (agrees(&code, processor, gpu))
            return entry;
    }
    return NULL;
}

/* The first entry of this kind whose target matches a shell's pattern. */
static const struct image_entry *find_like(const struct image *image, enum code_kind kind,
                                           const char *pattern)
{
    for (size_t i = 0; i < image->entry_count; i++)
        if (image->entries[i].kind == kind && !fnmatch(pattern, image->entries[i].amd_target, 0))
            return &image->entries[i];
    return NULL;
}

static const char *generic_of(const char *processor)
{
    for (size_t i = 0; i < ARRAY_COUNT(processors); i++)
        if (strcmp(processors[i].name, processor) == 0)
            return processors[i].generic;
    return NULL;
}

static struct selection choose(const struct image *image, const struct target_id *gpu)
{
    const char *generic = generic_of(gpu->processor);
    const struct image_entry *entry = find_object(image, gpu->processor, gpu);
    if (!entry && generic)
        entry = find_object(image, generic, gpu);
    if (entry)
        return (struct selection){.verdict = VERDICT_SASS, .entry = entry};

    char same_major[48];
    snprintf(same_major, sizeof(same_major), "%.*s-*generic*", (int)strlen(gpu->processor) - 2,
             gpu->processor);
    if (!generic && find_like(image, CODE_AMD_OBJECT, same_major))
        return (struct selection){.verdict = VERDICT_UNKNOWN, .doubt = DOUBT_AMD_GENERIC};
    if (find_like(image, CODE_OTHER, "*"))
        return (struct selection){.verdict = VERDICT_UNKNOWN, .doubt = DOUBT_UNKNOWN_KIND};
    entry = find_like(image, CODE_SPIRV, "*");
    return (struct selection){.verdict = entry ? VERDICT_PTX_JIT : VERDICT_NO_BINARY,
                              .entry = entry};
}

/* XNACK is off unless a user turns it on. SRAM ECC depends on the board, so both are tried. */
struct selection amd_target_select(const struct image *image, const char *gpu)
{
    struct target_id with = id_of(gpu);
    if (!with.xnack)
        with.xnack = '-';
    struct target_id without = with;
    if (!with.sramecc) {
        with.sramecc = '+';
        without.sramecc = '-';
    }
    struct selection selection = choose(image, &with);
    if (selection.verdict != choose(image, &without).verdict)
        return (struct selection){.verdict = VERDICT_UNKNOWN, .doubt = DOUBT_AMD_SRAMECC};
    return selection;
}
