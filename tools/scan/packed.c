/* Zip files, tar files and compressed files, read with libarchive. A member of interest is unpacked
 * into a nameless temporary file; no name from the archive ever reaches the filesystem. */
#include "common/base/file.h"
#include "tools/scan/scanner.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#define MEMBER_MAX_BYTES (UINT64_C(8) << 30)

enum {
    CHUNK_BYTES = 64 << 10,
    TAR_BLOCK_BYTES = 512
};

struct packed {
    struct scanner *scanner;
    scan_member_function *scan_member;
    const char *path;
    struct view bytes;
    struct archive *reader;
    struct buffer member_path;
    bool has_failed; /* Nothing more can be read, and that has been reported. */
    uint8_t chunk[CHUNK_BYTES];
};

static bool is_format(const struct packed *packed, int format)
{
    return (archive_format(packed->reader) & ARCHIVE_FORMAT_BASE_MASK) == format;
}

static bool is_compressed(const struct packed *packed)
{
    return archive_filter_count(packed->reader) > 1;
}

static void report_damage(struct packed *packed, const char *path, uint64_t offset)
{
    const char *cause = archive_error_string(packed->reader);
    if (!cause)
        cause = "it ends too early";
    scanner_problem(packed->scanner, path, offset, "truncated, corrupt or encrypted: %.*s",
                    (int)strcspn(cause, "\n"), cause);
}

static uint64_t position_in_file(const struct packed *packed)
{
    return (uint64_t)archive_filter_bytes(packed->reader, -1);
}

static bool charge(struct packed *packed, uint64_t size_bytes)
{
    packed->has_failed |= !scanner_charge(packed->scanner, packed->path, size_bytes);
    return !packed->has_failed;
}

/* Fills the chunk from the member. Gives the count, or -1 after reporting a problem. Only in a zip
 * file can the next member be found after damage. */
static ssize_t read_chunk(struct packed *packed, size_t size)
{
    ssize_t count = archive_read_data(packed->reader, packed->chunk, size);
    if (count < 0) {
        report_damage(packed, buffer_string(&packed->member_path), position_in_file(packed));
        packed->has_failed = count == ARCHIVE_FATAL || !is_format(packed, ARCHIVE_FORMAT_ZIP);
        return -1;
    }
    scanner_advance(packed->scanner, buffer_string(&packed->member_path), 0);
    /* A tar file's members are charged by their headers, since skipping one costs as much. */
    return is_format(packed, ARCHIVE_FORMAT_TAR) || charge(packed, (uint64_t)count) ? count : -1;
}

static bool temporary_file_fails(struct packed *packed)
{
    scanner_problem(packed->scanner, buffer_string(&packed->member_path), SCAN_NOWHERE,
                    "cannot unpack into $TMPDIR: %s", strerror(errno));
    return false;
}

static int open_temporary_file(void)
{
    const char *folder = getenv("TMPDIR");
    struct buffer path = {0};
    buffer_printf(&path, "%s/jitlens-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkostemp((char *)path.data, O_CLOEXEC);
    if (fd >= 0)
        unlink(buffer_string(&path));
    buffer_release(&path);
    return file_move_above_stdio(fd);
}

static bool member_fits(struct packed *packed, uint64_t size_bytes)
{
    if (size_bytes > MEMBER_MAX_BYTES)
        scanner_problem(packed->scanner, buffer_string(&packed->member_path), SCAN_NOWHERE,
                        "refused: it unpacks to over 8 GiB");
    return size_bytes <= MEMBER_MAX_BYTES;
}

/* The first `count` bytes are in the chunk. */
static bool copy_member(struct packed *packed, int fd, ssize_t count, uint64_t *size_bytes)
{
    for (; count > 0; count = read_chunk(packed, CHUNK_BYTES)) {
        *size_bytes += (uint64_t)count;
        if (!member_fits(packed, *size_bytes))
            return false;
        if (!file_size_allowed(*size_bytes) ||
            !file_write(fd, view_of(packed->chunk, (size_t)count)))
            return temporary_file_fails(packed);
    }
    return count == 0;
}

static void unpack_and_scan(struct packed *packed, ssize_t head_bytes)
{
    uint64_t size_bytes = 0;
    struct mapping mapping;
    int fd = open_temporary_file();
    if (fd < 0) {
        temporary_file_fails(packed);
    } else if (copy_member(packed, fd, head_bytes, &size_bytes) &&
               (mapping_begin(&mapping, fd, size_bytes) || temporary_file_fails(packed))) {
        packed->scan_member(packed->scanner, buffer_string(&packed->member_path), mapping.bytes);
        mapping_end(&mapping);
    }
    file_close(fd);
}

/* The content of "k.ptx.gz" is called "k.ptx". */
static void name_member(struct packed *packed, struct archive_entry *entry)
{
    struct view name = view_of_string(archive_entry_pathname(entry));
    if (is_format(packed, ARCHIVE_FORMAT_RAW)) {
        const char *file = basename(packed->path);
        if (strchr(file, '!'))
            file = strrchr(file, '!') + 1;
        const char *dot = strrchr(file, '.');
        name = view_of(file, dot ? (size_t)(dot - file) : strlen(file));
    } else if (view_starts_with(name, view_of_string("./"))) {
        view_slice(name, 2, name.size - 2, &name);
    }
    buffer_truncate(&packed->member_path, 0);
    buffer_printf(&packed->member_path, "%s!", packed->path);
    buffer_add(&packed->member_path, name.size ? name : view_of_string("?"));
}

/* A member of a plain tar file, such as a container's layer, is scanned where it lies. */
static bool lies_in_place(struct packed *packed, struct archive_entry *entry, struct view *bytes)
{
    return is_format(packed, ARCHIVE_FORMAT_TAR) && !is_compressed(packed) &&
           !archive_entry_sparse_count(entry) &&
           view_slice(packed->bytes, position_in_file(packed), (uint64_t)archive_entry_size(entry),
                      bytes);
}

static bool is_empty_file(struct archive_entry *entry)
{
    return archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry) &&
           archive_entry_size_is_set(entry) && archive_entry_size(entry) == 0;
}

static void read_member(struct packed *packed, struct archive_entry *entry)
{
    name_member(packed, entry);
    const char *path = buffer_string(&packed->member_path);
    uint64_t claimed_bytes = (uint64_t)archive_entry_size(entry);
    struct view bytes = {0};
    if (is_empty_file(entry) && content_is_promised(path))
        packed->scan_member(packed->scanner, path, view_of("", 0));
    if (lies_in_place(packed, entry, &bytes)) {
        struct view head = bytes;
        view_slice(bytes, 0, SCAN_HEAD_BYTES, &head);
        if (bytes.size && content_is_wanted(path, head))
            packed->scan_member(packed->scanner, path, bytes);
        return;
    }
    if (is_format(packed, ARCHIVE_FORMAT_TAR) && !charge(packed, claimed_bytes + TAR_BLOCK_BYTES))
        return;
    ssize_t count = read_chunk(packed, SCAN_HEAD_BYTES);
    if (count > 0 && content_is_wanted(path, view_of(packed->chunk, (size_t)count)) &&
        member_fits(packed, claimed_bytes))
        unpack_and_scan(packed, count);
}

/* Names in an archive are UTF-8, which libarchive gives up in the C locale. */
static int next_header(struct packed *packed, struct archive_entry **entry)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t earlier = uselocale(utf8);
    int status = archive_read_next_header(packed->reader, entry);
    uselocale(earlier);
    return status;
}

/* libarchive takes a tar file that is cut between two members for a whole one. */
static bool lacks_end_mark(const struct packed *packed)
{
    return is_format(packed, ARCHIVE_FORMAT_TAR) &&
           archive_filter_bytes(packed->reader, 0) == archive_read_header_position(packed->reader);
}

static void read_members(struct packed *packed)
{
    struct archive_entry *entry;
    while (!packed->has_failed) {
        int status = next_header(packed, &entry);
        if (status == ARCHIVE_EOF && !lacks_end_mark(packed))
            return;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            report_damage(packed, packed->path, position_in_file(packed));
            return;
        }
        read_member(packed, entry);
        if (is_format(packed, ARCHIVE_FORMAT_RAW))
            return;
    }
}

/* Only these parts of libarchive are linked. */
static bool open_reader(struct packed *packed, enum content content)
{
    struct archive *reader = packed->reader = archive_read_new();
    if (content == CONTENT_ZIP)
        archive_read_support_format_zip_seekable(reader);
    else
        archive_read_support_format_tar(reader);
    if (content == CONTENT_COMPRESSED) {
        archive_read_support_format_empty(reader);
        archive_read_support_format_raw(reader);
        archive_read_support_filter_bzip2(reader);
        archive_read_support_filter_gzip(reader);
        archive_read_support_filter_lz4(reader);
        archive_read_support_filter_xz(reader);
        archive_read_support_filter_zstd(reader);
    }
    return archive_read_open_memory(reader, packed->bytes.data, packed->bytes.size) == ARCHIVE_OK &&
           (content != CONTENT_COMPRESSED || is_compressed(packed));
}

void packed_scan(struct scanner *scanner, const char *path, struct view bytes,
                 scan_member_function *scan_member)
{
    /* libarchive does not recognise a zip file that is only the end of an empty directory. */
    static const char empty_zip[22] = "PK\5\6";
    if (view_equal(bytes, view_of(empty_zip, sizeof(empty_zip))))
        return;
    struct packed *packed = malloc(sizeof(*packed));
    *packed = (struct packed){
        .scanner = scanner, .scan_member = scan_member, .path = path, .bytes = bytes};
    if (open_reader(packed, content_of(bytes)))
        read_members(packed);
    else
        report_damage(packed, path, bytes.size);
    archive_read_free(packed->reader);
    buffer_release(&packed->member_path);
    free(packed);
}
