#include "tests/unit/image_builder.h"

#include "common/base/text.h"

#include <check.h>
#include <elf.h>
#include <lz4.h>
#include <zstd.h>

enum {
    MAX_CASE_ENTRIES = 16,
    FIXED_HEADER_BYTES = 64,
    DESCRIPTOR_BYTES = 8
};

static uint32_t padded(size_t size)
{
    return (uint32_t)(size + 7) / 8 * 8;
}

static void add_padded(struct buffer *out, struct view bytes)
{
    static const uint8_t zeros[8];
    buffer_add(out, bytes);
    buffer_add(out, view_of(zeros, padded(bytes.size) - bytes.size));
}

static void add_packed(struct buffer *out, enum packing packing, struct view payload)
{
    if (packing == PACKING_PLAIN) {
        buffer_add(out, payload);
        return;
    }
    size_t room = payload.size * 2 + 128;
    char *packed = (char *)buffer_extend(out, room);
    size_t size = packing == PACKING_ZSTD
                      ? ZSTD_compress(packed, room, payload.data, payload.size, 1)
                      : (size_t)LZ4_compress_default((const char *)payload.data, packed,
                                                     (int)payload.size, (int)room);
    ck_assert(size > 0 && size <= room);
    buffer_truncate(out, size);
}

static uint64_t flags_of(const struct image_entry *entry)
{
    static const uint64_t packings[] = {[PACKING_LZ4] = 0x2000, [PACKING_ZSTD] = 0x8000};
    return 0x11 | packings[entry->packing] | (entry->debug ? 0x2 : 0) |
           (entry->arch.suffix == 'a' ? 0x100000 : 0) | (entry->arch.suffix == 'f' ? 0x200000 : 0);
}

static void add_entry(struct buffer *out, const struct image_entry *entry)
{
    static const uint32_t kinds[] = {
        [CODE_PTX] = 1, [CODE_SASS] = 2, [CODE_LTO] = 8, [CODE_OTHER] = 0x4000};
    struct buffer payload = {0};
    struct buffer packed = {0};
    buffer_add(&payload, entry->stored);
    if (entry->kind == CODE_PTX)
        buffer_add(&payload, view_of("", 1));
    add_packed(&packed, entry->packing, buffer_view(&payload));
    bool is_packed = entry->packing != PACKING_PLAIN;
    uint32_t descriptor_at = FIXED_HEADER_BYTES + padded(entry->name.size);
    uint32_t options_at = descriptor_at + DESCRIPTOR_BYTES;

    buffer_add_u32(out, 0x101U << 16 | kinds[entry->kind]);
    buffer_add_u32(out, options_at + padded(entry->options.size));
    buffer_add_u64(out, padded(packed.size));
    buffer_add_u32(out, is_packed ? (uint32_t)packed.size : 0);
    buffer_add_u32(out, descriptor_at);
    buffer_add_u32(out, entry->isa_major << 16 | entry->isa_minor);
    buffer_add_u32(out, entry->arch.sm);
    buffer_add_u32(out, FIXED_HEADER_BYTES);
    buffer_add_u32(out, (uint32_t)entry->name.size);
    buffer_add_u64(out, flags_of(entry));
    buffer_add_u64(out, 0);
    buffer_add_u64(out, is_packed ? payload.size : 0);
    add_padded(out, entry->name);
    buffer_add_u32(out, options_at);
    buffer_add_u32(out, (uint32_t)entry->options.size);
    add_padded(out, entry->options);
    add_padded(out, buffer_view(&packed));
    buffer_release(&payload);
    buffer_release(&packed);
}

void builder_add_fatbin(struct buffer *out, const struct image_entry *entries, size_t count)
{
    struct buffer body = {0};
    for (size_t i = 0; i < count; i++)
        add_entry(&body, &entries[i]);
    buffer_add_u32(out, 0xBA55ED50);
    buffer_add_u32(out, 16U << 16 | 1);
    buffer_add_sized(out, buffer_view(&body));
    buffer_release(&body);
}

void builder_add_cubin(struct buffer *out, struct arch arch)
{
    const uint8_t compat[8] = {2, 2, 1, 0, 2, 9, arch.suffix == 'a', 0};
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0x41, 8},
        .e_type = ET_EXEC,
        .e_machine = EM_CUDA,
        .e_flags = arch.sm << 8,
        .e_shoff = sizeof(Elf64_Ehdr) + sizeof(compat),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 2,
    };
    const Elf64_Shdr sections[2] = {
        [1] = {.sh_type = 0x70000086, .sh_offset = sizeof(header), .sh_size = sizeof(compat)}};
    buffer_add(out, view_of(&header, sizeof(header)));
    buffer_add(out, view_of(compat, sizeof(compat)));
    buffer_add(out, view_of(sections, sizeof(sections)));
}

static bool parse_isa(struct view text, struct image_entry *entry)
{
    uint64_t major = 9;
    uint64_t minor = 0;
    struct view first;
    if (text_next_field(&text, '.', &first) &&
        !(text_parse_u64(first, &major) && text_parse_u64(text, &minor)))
        return false;
    entry->isa_major = (unsigned)major;
    entry->isa_minor = (unsigned)minor;
    return true;
}

static bool make_entry(struct view name, struct image_entry *entry, struct buffer *payload)
{
    struct view kind;
    struct view arch;
    if (!text_next_field(&name, '_', &kind) || !text_next_field(&name, '@', &arch) ||
        !image_parse_arch(arch, &entry->arch) || !parse_isa(name, entry))
        return false;
    if (text_is_word(kind, "sm")) {
        entry->kind = CODE_SASS;
        builder_add_cubin(payload, entry->arch);
    } else if (text_is_word(kind, "compute")) {
        entry->kind = CODE_PTX;
        buffer_printf(payload, ".version %u.%u\n.target %s\n", entry->isa_major, entry->isa_minor,
                      image_arch_text(CODE_SASS, entry->arch).text);
    } else if (text_is_word(kind, "lto") || text_is_word(kind, "other")) {
        entry->kind = text_is_word(kind, "lto") ? CODE_LTO : CODE_OTHER;
        buffer_add_string(payload, "bitcode");
    }
    entry->stored = buffer_view(payload);
    return payload->size != 0;
}

bool builder_add_case(struct buffer *out, struct view name)
{
    struct view prefix = view_of_string("bare:");
    bool is_bare = view_starts_with(name, prefix);
    if (is_bare)
        name = view_of(name.data + prefix.size, name.size - prefix.size);

    struct image_entry entries[MAX_CASE_ENTRIES] = {0};
    struct buffer payloads[MAX_CASE_ENTRIES] = {0};
    size_t count = 0;
    bool valid = true;
    for (struct view part; valid && count < MAX_CASE_ENTRIES && text_next_field(&name, '+', &part);
         count++)
        valid = make_entry(part, &entries[count], &payloads[count]);
    valid = valid && name.size == 0 && (is_bare ? count == 1 : count > 0);

    if (valid && is_bare)
        buffer_add(out, entries[0].stored);
    else if (valid)
        builder_add_fatbin(out, entries, count);
    for (size_t i = 0; i < count; i++)
        buffer_release(&payloads[i]);
    return valid;
}
