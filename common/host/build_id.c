#include "common/host/build_id.h"

#include "common/base/digest.h"
#include "common/base/elf_file.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    MAX_NOTES_BYTES = 512,
    MAX_HASHED_BYTES = 1 << 30
};

static struct build_id find_in_notes(struct view notes)
{
    struct build_id id = {0};
    struct cursor cursor = {.rest = notes};
    while (cursor.rest.size && !cursor.failed) {
        uint64_t name_size = cursor_u32(&cursor);
        uint64_t value_size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct view name = cursor_take(&cursor, (name_size + 3) & ~3ULL);
        struct view value = cursor_take(&cursor, value_size);
        if (type == NT_GNU_BUILD_ID && view_equal(name, view_of("GNU", 4)) &&
            value.size * 2 < sizeof(id.text)) {
            text_write_hex(id.text, value);
            break;
        }
        cursor_take(&cursor, -value_size & 3);
    }
    return id;
}

struct build_id build_id_of_object(const struct object *object)
{
    struct build_id id = {0};
    for (size_t i = 0; i < object->header_count && !*id.text; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        const void *notes = object_memory(object, header->p_vaddr);
        if (header->p_type == PT_NOTE && object_segment(object, PT_LOAD, notes))
            id = find_in_notes(view_of(notes, header->p_filesz));
    }
    return id;
}

static struct build_id read_notes(int fd, uint64_t offset, uint64_t size_bytes)
{
    uint8_t notes[MAX_NOTES_BYTES];
    size_t size = size_bytes < sizeof(notes) ? size_bytes : sizeof(notes);
    return find_in_notes(view_of(notes, file_read_at(fd, notes, size, offset) ? size : 0));
}

static struct build_id find_in_file(int fd)
{
    struct build_id id = {0};
    struct elf_file file;
    if (!elf_file_on_disk(&file, fd))
        return id;
    Elf64_Phdr segment;
    for (size_t i = 0; !*id.text && elf_file_segment(&file, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            id = read_notes(fd, segment.p_offset, segment.p_filesz);

    /* Some wheels were patched in a way that moved the notes and left their segment behind. */
    Elf64_Shdr section;
    for (size_t i = 0; !*id.text && elf_file_section(&file, i, &section); i++)
        if (section.sh_type == SHT_NOTE)
            id = read_notes(fd, section.sh_offset, section.sh_size);
    return id;
}

static struct build_id hash_content(const char *path)
{
    struct build_id id = {0};
    struct buffer content = {0};
    if (file_read(path, MAX_HASHED_BYTES, &content)) {
        struct digest digest = digest_of(buffer_view(&content));
        text_write_hex(id.text, digest_view(&digest));
    }
    buffer_release(&content);
    return id;
}

struct build_id build_id_of_file(const char *path)
{
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return (struct build_id){0};
    struct build_id id = find_in_file(fd);
    file_close(fd);
    return *id.text ? id : hash_content(path);
}

/* In the wheel of NVRTC 12.1, the program headers no longer lead to the build-id. */
struct build_id build_id_of_loaded(const struct object *object)
{
    struct build_id id = build_id_of_object(object);
    struct mapped_file file = {0};
    if (!*id.text && mapped_file_at(object->start, &file) && !file.is_deleted)
        id = build_id_of_file(file.path);
    free(file.path);
    return id;
}
