/* What the parts of the scanner share. */
#pragma once

#include "tools/scan/scan.h"

struct scanner {
    const struct scan_visitor *visitor;
    void *seen_files; /* A tsearch tree of devices and inodes. */
    uint64_t scanned_bytes;
    uint64_t zip_allowance_bytes; /* What the outermost zip file may still unpack to. */
    unsigned depth;               /* Of wheels and thin archives within each other. */
};

/* A file's content, or one member of a static library. */
struct scan_source {
    struct scanner *scanner;
    struct scan_file *file; /* Receives the images. */
    struct view bytes;
    uint64_t offset; /* Of `bytes` in the file. */
    struct view member;
};

enum scan_origin {
    SCAN_NAMED = 1,  /* By the user: it must be of a known format. */
    SCAN_ON_DISK = 2 /* Its path can be used to find other files. */
};

enum {
    SCAN_HEAD_BYTES = 4096,
    SCAN_MAX_DEPTH = 3
};

void scanner_problem(struct scanner *scanner, const char *path, uint64_t offset, const char *format,
                     ...) __attribute__((format(printf, 4, 5)));

/* `position` counts from the start of source->bytes. */
void scanner_damage(const struct scan_source *source, uint64_t position, const char *cause);

void scanner_advance(struct scanner *scanner, const char *path, uint64_t bytes);

/* Takes over *image. False when memory runs out. */
bool scanner_add(const struct scan_source *source, struct image *image, uint64_t position);

/* Whether a file that was come upon deserves a scan, by its name and first bytes. */
bool scanner_wants(const char *path, struct view head);

/* Adds the images of a source, without taking an archive apart. False if its format is unknown,
 * in which case it is searched. */
bool scanner_object(const struct scan_source *source);

/* Reports a compiler's bytecode if its symbols show that it hides GPU code. */
void scanner_bytecode(const struct scan_source *source);

/* `origin` is a set of enum scan_origin. */
void scanner_content(struct scanner *scanner, const char *path, struct view bytes, unsigned origin);

/* A file on disk, unless it was scanned before. Its absence is a problem. */
void scanner_path(struct scanner *scanner, const char *path, unsigned origin);

/* Adds the images in a range of the source. `only_containers` says that the range is meant to hold
 * nothing else, so that anything else there is damage. */
void search_range(const struct scan_source *source, size_t start, size_t end, bool only_containers);

/* Whether it is a container of nothing but cubins without a function or a variable. */
bool vacant_image(const struct image *image);

void host_scan(const struct scan_source *source);
void archive_scan(const struct scan_source *source, unsigned origin);
void wheel_scan(struct scanner *scanner, const char *path, struct view bytes);
void dependencies_scan(struct scanner *scanner, const char *path, bool of_library_too);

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
