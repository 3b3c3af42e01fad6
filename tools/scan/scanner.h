/* The parts of the scanner, from the bottom up. scan.c is at the top. Where a part finds further
 * files, it hands them back to scan.c through a function that it was given. */
#pragma once

#include "common/base/intern.h"
#include "tools/scan/scan.h"

struct scanner {
    const struct scan_visitor *visitor;
    struct intern seen_files; /* By device and inode. */
    uint64_t scanned_bytes;
    uint64_t allowance_bytes; /* What the outermost file may still unpack to. */
    unsigned depth;           /* Of archives within each other. */
};

/* A file's content, or one member of a static library. */
struct scan_source {
    struct scanner *scanner;
    struct scan_file *file; /* Receives the images. */
    struct view bytes;
    uint64_t offset; /* Of `bytes` in the file. */
    struct view member;
};

enum {
    SCAN_HEAD_BYTES = 4096,
    SCAN_MAX_DEPTH = 8,
    SCAN_MAX_LINKS = 4096 /* Device links in one host file. */
};

/* How the wrapper of a device link starts: the magic, and version 2. */
#define SCAN_LINKING_WRAPPER UINT64_C(0x00000002466243B1)

void scanner_problem(struct scanner *scanner, const char *path, uint64_t offset, const char *format,
                     ...) __attribute__((format(printf, 4, 5)));

/* `position` counts from the start of source->bytes. */
void scanner_damage(const struct scan_source *source, uint64_t position, const char *cause);

void scanner_advance(struct scanner *scanner, const char *path, uint64_t bytes);

/* Gives a file on disk its allowance, and takes unpacked bytes off that. False, after reporting a
 * problem, once it is spent. */
void scanner_set_allowance(struct scanner *scanner, uint64_t file_bytes);
bool scanner_charge(struct scanner *scanner, const char *path, uint64_t unpacked_bytes);

/* Takes over *image. The result is valid until the next call. */
struct scan_image *scanner_add(const struct scan_source *source, struct image *image,
                               uint64_t position);

/* Reports a compiler's bytecode if its symbols show that it hides GPU code. */
void scanner_bytecode(const struct scan_source *source);

/* Adds the images in a range of the source. `only_containers` says that the range is meant to hold
 * nothing else, so that anything else there is damage. */
void search_range(const struct scan_source *source, size_t start, size_t end, bool only_containers);

/* The length of the PTX module that starts `text`, which may go on with unrelated strings. */
size_t ptx_end(struct view text);

/* Adds the image in the gzip stream at `position`. Gives the bytes read; 0 if it holds no image. */
size_t gzip_image_take(const struct scan_source *source, size_t position, size_t end);

/* From `first_image` on, marks containers of nothing but cubins without a function or variable. */
void mark_empty_images(struct scan_file *file, size_t first_image);

/* These add the images of an executable, shared library or object: in ELF, and for Windows. */
void host_scan(const struct scan_source *source);
void windows_scan(const struct scan_source *source);

enum content {
    CONTENT_UNKNOWN,
    CONTENT_HOST,
    CONTENT_WINDOWS,
    CONTENT_BITCODE,
    CONTENT_CUBIN,
    CONTENT_FATBIN,
    CONTENT_AMD_BUNDLE,
    CONTENT_AMD_OBJECT,
    CONTENT_ARCHIVE, /* As ar makes them: a static library, or a Debian package. */
    /* These and all that follow hold other files. */
    CONTENT_ZIP,
    CONTENT_TAR,
    CONTENT_COMPRESSED,
    CONTENT_FOREIGN_ARCHIVE /* Of a format that is not read. */
};

enum content content_of(struct view head);
bool content_is_cuda_image(struct view head);
struct view content_without_byte_order_mark(struct view text);
bool content_has_extension(const char *path, const char *extension);

/* Whether a file's name promises a format, so that any other content is damage. */
bool content_is_promised(const char *path);

/* Whether a file that the user did not name deserves a scan, by its name and first bytes. */
bool content_is_wanted(const char *path, struct view head);

/* Adds the images of a source, without taking an archive apart. False if its format is unknown,
 * in which case it is searched. */
bool object_scan(const struct scan_source *source);

typedef void scan_path_function(struct scanner *scanner, const char *path);
typedef void scan_member_function(struct scanner *scanner, const char *path, struct view bytes);

/* With NULL for `scan_path`, the members of a thin archive are skipped. `scan_member` gets those
 * that hold other files. */
void archive_scan(const struct scan_source *source, scan_path_function *scan_path,
                  scan_member_function *scan_member);
void packed_scan(struct scanner *scanner, const char *path, struct view bytes,
                 scan_member_function *scan_member);
void dependencies_scan(struct scanner *scanner, const char *path, bool of_library_too,
                       scan_path_function *scan_path);

/* A read-only view of a file, in which what is cut off meanwhile reads as zeros. Mappings end in
 * the reverse order of their start. */
struct mapping {
    struct view bytes;
    volatile bool shrank;
    struct mapping *outer;
};

/* Sets errno on failure. */
bool mapping_begin(struct mapping *mapping, int fd, uint64_t size_bytes);
void mapping_end(struct mapping *mapping);
