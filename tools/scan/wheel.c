/* Wheels and other zip files. A member of interest is unpacked into a nameless temporary file; no
 * name from the archive ever reaches the filesystem. */
#include "common/base/file.h"
#include "tools/scan/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <stdlib.h>
#include <unistd.h>

#define MEMBER_MAX_BYTES (UINT64_C(8) << 30)

enum {
    /* All that is unpacked may come to the floor plus this many times the outermost file. */
    MAX_RATIO = 100,
    ALLOWANCE_FLOOR_BYTES = 64 << 20,
    CHUNK_BYTES = 64 << 10
};

struct wheel {
    struct scanner *scanner;
    struct view bytes;
    uint64_t position; /* Where minizip reads. */
    unzFile zip;
    struct buffer member_path;
    uint64_t member_offset;
    uint8_t chunk[CHUNK_BYTES];
};

static void *stream_open(void *wheel, const void *name, int mode)
{
    (void)name, (void)mode;
    return wheel;
}

static uLong stream_read(void *opaque, void *stream, void *out, uLong size)
{
    (void)stream;
    struct wheel *wheel = opaque;
    if (wheel->position >= wheel->bytes.size)
        return 0;
    if (size > wheel->bytes.size - wheel->position)
        size = wheel->bytes.size - wheel->position;
    memcpy(out, wheel->bytes.data + wheel->position, size);
    wheel->position += size;
    return size;
}

static ZPOS64_T stream_tell(void *opaque, void *stream)
{
    (void)stream;
    return ((struct wheel *)opaque)->position;
}

static long stream_seek(void *opaque, void *stream, ZPOS64_T offset, int whence)
{
    (void)stream;
    struct wheel *wheel = opaque;
    if (whence == ZLIB_FILEFUNC_SEEK_SET)
        wheel->position = 0;
    else if (whence == ZLIB_FILEFUNC_SEEK_END)
        wheel->position = wheel->bytes.size;
    wheel->position += offset;
    return 0;
}

static int stream_close(void *opaque, void *stream)
{
    (void)opaque, (void)stream;
    return 0;
}

/* Asked after a short read. Without an error, minizip takes the missing bytes for zeros. */
static int stream_error(void *opaque, void *stream)
{
    (void)opaque, (void)stream;
    return 1;
}

static bool member_fails(struct wheel *wheel, const char *cause)
{
    scanner_problem(wheel->scanner, buffer_string(&wheel->member_path), wheel->member_offset, "%s",
                    cause);
    return false;
}

static bool temporary_file_fails(struct wheel *wheel)
{
    scanner_problem(wheel->scanner, buffer_string(&wheel->member_path), SCAN_NOWHERE,
                    "cannot unpack into $TMPDIR: %s", strerror(errno));
    return false;
}

static int open_temporary_file(void)
{
    const char *folder = getenv("TMPDIR");
    struct buffer path = {0};
    buffer_printf(&path, "%s/jitlens-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = path.failed ? -1 : mkostemp((char *)path.data, O_CLOEXEC);
    if (fd >= 0)
        unlink(buffer_string(&path));
    buffer_release(&path);
    return file_move_above_stdio(fd);
}

/* The first `count` bytes are in the chunk. minizip gives no more than the size that is claimed. */
static bool copy_member(struct wheel *wheel, int fd, int count, uint64_t size_bytes)
{
    uint64_t copied_bytes = 0;
    for (; count > 0; count = unzReadCurrentFile(wheel->zip, wheel->chunk, CHUNK_BYTES)) {
        if (!file_write(fd, view_of(wheel->chunk, (size_t)count)))
            return temporary_file_fails(wheel);
        copied_bytes += (uint64_t)count;
        scanner_advance(wheel->scanner, buffer_string(&wheel->member_path), 0);
    }
    if (count < 0 || copied_bytes != size_bytes || unzCloseCurrentFile(wheel->zip) != UNZ_OK)
        return member_fails(wheel, "corrupt compressed data");
    return true;
}

static void unpack_and_scan(struct wheel *wheel, int head_bytes, uint64_t size_bytes)
{
    struct scanner *scanner = wheel->scanner;
    if (size_bytes > MEMBER_MAX_BYTES || size_bytes > scanner->zip_allowance_bytes) {
        member_fails(wheel, "refused: it unpacks to over 8 GiB, or 100 times the zip file's size");
        return;
    }
    scanner->zip_allowance_bytes -= size_bytes;
    int fd = file_size_allowed(size_bytes) ? open_temporary_file() : -1;
    struct mapping mapping;
    if (fd < 0 || !mapping_begin(&mapping, fd, size_bytes)) {
        temporary_file_fails(wheel);
    } else {
        if (copy_member(wheel, fd, head_bytes, size_bytes))
            scanner_content(scanner, buffer_string(&wheel->member_path), mapping.bytes, 0);
        mapping_end(&mapping);
    }
    file_close(fd);
}

static void scan_member(struct wheel *wheel, const unz_file_info64 *info)
{
    wheel->member_offset = unzGetOffset64(wheel->zip);
    if ((info->flag & 1) || (info->compression_method && info->compression_method != Z_DEFLATED)) {
        member_fails(wheel, "encrypted, or compressed by a method other than deflate");
        return;
    }
    if (unzOpenCurrentFile(wheel->zip) != UNZ_OK) {
        member_fails(wheel, "a corrupt zip header");
        return;
    }
    wheel->member_offset = unzGetCurrentFileZStreamPos64(wheel->zip);
    int count = unzReadCurrentFile(wheel->zip, wheel->chunk, SCAN_HEAD_BYTES);
    if (count <= 0)
        member_fails(wheel, "corrupt compressed data");
    else if (scanner_wants(buffer_string(&wheel->member_path),
                           view_of(wheel->chunk, (size_t)count)))
        unpack_and_scan(wheel, count, info->uncompressed_size);
    unzCloseCurrentFile(wheel->zip);
}

static void scan_members(struct wheel *wheel, const char *path)
{
    unz_global_info64 directory = {0};
    unzGetGlobalInfo64(wheel->zip, &directory);
    for (uint64_t i = 0; i < directory.number_entry; i++) {
        char name[PATH_MAX] = {0};
        unz_file_info64 info;
        if ((i ? unzGoToNextFile(wheel->zip) : unzGoToFirstFile(wheel->zip)) != UNZ_OK ||
            unzGetCurrentFileInfo64(wheel->zip, &info, name, sizeof(name) - 1, NULL, 0, NULL, 0)) {
            scanner_problem(wheel->scanner, path, wheel->position, "a corrupt zip directory");
            return;
        }
        buffer_truncate(&wheel->member_path, 0);
        buffer_printf(&wheel->member_path, "%s!%s", path, name);
        if (info.uncompressed_size)
            scan_member(wheel, &info);
    }
}

void wheel_scan(struct scanner *scanner, const char *path, struct view bytes)
{
    struct wheel *wheel = scanner->depth < SCAN_MAX_DEPTH ? calloc(1, sizeof(*wheel)) : NULL;
    if (!wheel) {
        scanner_problem(scanner, path, 0, "%s",
                        scanner->depth < SCAN_MAX_DEPTH ? "memory ran out"
                                                        : "archives are nested too deeply");
        return;
    }
    if (scanner->depth++ == 0)
        scanner->zip_allowance_bytes = ALLOWANCE_FLOOR_BYTES + (uint64_t)bytes.size * MAX_RATIO;
    wheel->scanner = scanner;
    wheel->bytes = bytes;
    zlib_filefunc64_def stream = {.zopen64_file = stream_open,
                                  .zread_file = stream_read,
                                  .ztell64_file = stream_tell,
                                  .zseek64_file = stream_seek,
                                  .zclose_file = stream_close,
                                  .zerror_file = stream_error,
                                  .opaque = wheel};
    wheel->zip = unzOpen2_64(path, &stream);
    if (wheel->zip) {
        scan_members(wheel, path);
        unzClose(wheel->zip);
    } else {
        scanner_problem(scanner, path, bytes.size, "a truncated or corrupt zip file: no directory");
    }
    scanner->depth--;
    buffer_release(&wheel->member_path);
    free(wheel);
}
