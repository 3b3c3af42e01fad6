/* Scans what ar makes: static libraries and Debian packages. Neither libarchive nor libelf reads a
 * thin archive. libarchive also refuses Windows libraries and members with a path, and libelf does
 * not tell a damaged member from the archive's end. */
#include "common/base/text.h"
#include "tools/scan/scanner.h"

#include <ar.h>
#include <limits.h>

static struct view text_before(struct view text, char end)
{
    struct view field = {0};
    text_next_field(&text, end, &field);
    return field;
}

/* "name/", or "/123" for a place in the table of long names. In a thin archive, "/123:456" names
 * another archive and a member's offset in it. */
static struct view member_name(struct view field, struct view long_names)
{
    uint64_t place;
    if (field.size > 1 && field.data[0] == '/' &&
        text_parse_u64(text_before(view_of(field.data + 1, field.size - 1), ':'), &place) &&
        place < long_names.size) {
        size_t left = long_names.size - place;
        field = view_of(long_names.data + place, left < PATH_MAX ? left : PATH_MAX);
        field = text_before(text_before(field, '\n'), '\0');
    }
    if (field.size && field.data[field.size - 1] == '/')
        field.size--;
    return field;
}

static void scan_thin_member(const struct scan_source *archive, struct view name,
                             scan_path_function *scan_path)
{
    const char *folder_end = strrchr(archive->file->path, '/');
    struct buffer path = {0};
    if (folder_end && !view_starts_with(name, view_of_string("/")))
        buffer_add(&path,
                   view_of(archive->file->path, (size_t)(folder_end + 1 - archive->file->path)));
    buffer_add(&path, name);
    if (archive->scanner->depth == SCAN_MAX_DEPTH) {
        scanner_damage(archive, 0, "archives are nested too deeply");
    } else {
        archive->scanner->depth++;
        scan_path(archive->scanner, buffer_string(&path));
        archive->scanner->depth--;
    }
    buffer_release(&path);
}

static bool read_header(struct view bytes, size_t position, struct view *name, uint64_t *size)
{
    struct view raw;
    if (!view_slice(bytes, position, sizeof(struct ar_hdr), &raw))
        return false;
    const struct ar_hdr *header = (const struct ar_hdr *)raw.data;
    *name = text_trim(view_of(header->ar_name, sizeof(header->ar_name)));
    return memcmp(header->ar_fmag, ARFMAG, sizeof(header->ar_fmag)) == 0 &&
           text_parse_u64(text_trim(view_of(header->ar_size, sizeof(header->ar_size))), size);
}

static void scan_object(const struct scan_source *member, scan_member_function *scan_member)
{
    const char *archive = member->file->path;
    if (content_of(member->bytes) < CONTENT_ZIP && !content_has_extension(archive, "deb")) {
        object_scan(member);
        return;
    }
    struct buffer path = {0};
    buffer_printf(&path, "%s!", archive);
    buffer_add(&path, member->member);
    scan_member(member->scanner, buffer_string(&path), member->bytes);
    buffer_release(&path);
}

void archive_scan(const struct scan_source *source, scan_path_function *scan_path,
                  scan_member_function *scan_member)
{
    bool is_thin = view_starts_with(source->bytes, view_of_string("!<thin>"));
    struct view long_names = {0};
    for (size_t position = SARMAG; position < source->bytes.size; position += position % 2) {
        struct view name;
        uint64_t size;
        if (!read_header(source->bytes, position, &name, &size)) {
            scanner_damage(source, position, "a truncated or corrupt archive header");
            search_range(source, position, source->bytes.size, false);
            return;
        }
        bool is_names = view_equal(name, view_of_string("//"));
        bool is_index =
            view_equal(name, view_of_string("/")) || view_equal(name, view_of_string("/SYM64/"));
        position += sizeof(struct ar_hdr);
        if (is_thin && !is_names && !is_index) {
            if (scan_path)
                scan_thin_member(source, member_name(name, long_names), scan_path);
            continue;
        }
        struct scan_source member = *source;
        member.offset = position;
        member.member = member_name(name, long_names);
        if (!view_slice(source->bytes, position, size, &member.bytes)) {
            scanner_damage(source, position, "a truncated archive member");
            search_range(source, position, source->bytes.size, false);
            return;
        }
        if (is_names)
            long_names = member.bytes;
        else if (!is_index)
            scan_object(&member, scan_member);
        position += size;
    }
}
