/* Finds the GPU code in files, without running or loading any. For one thread only. */
#pragma once

#include "common/image/image.h"

#define SCAN_NOWHERE UINT64_MAX

/* The part that an image plays in a device link, as -rdc=true needs one. */
enum scan_role {
    SCAN_STANDALONE,
    SCAN_EMPTY,      /* Cubins that define nothing, as from a device link without inputs. */
    SCAN_LINKED,     /* The result of the device link; empty if there was only PTX. */
    SCAN_LINK_INPUT, /* Linked by the driver when the result does not suit the GPU. */
    SCAN_LINKER_ONLY /* LTO-IR or bitcode that no runtime registers: only a linker takes it. */
};

struct scan_image {
    struct image image;
    uint64_t offset;  /* In the file. */
    uint64_t address; /* As the program headers count it, or SCAN_NOWHERE. */
    enum scan_role role;
    struct view member;     /* The name of the object in a static library; else empty. */
    struct buffer unpacked; /* Holds the image, if the file has it as a gzip stream. */
};

struct scan_file {
    const char *path; /* A file in an archive reads "ARCHIVE!MEMBER". */
    struct scan_image *images;
    size_t image_count;
};

/* Arguments are valid during a call only. `missing` and `progress` may be NULL. */
struct scan_visitor {
    void *context;
    /* For each file that holds GPU code, and each named file that could. */
    void (*file)(void *context, const struct scan_file *file);
    /* Something is unreadable or damaged; the scan goes on. `offset` may be SCAN_NOWHERE. */
    void (*problem)(void *context, const char *path, uint64_t offset, const char *cause);
    void (*missing)(void *context, const char *path, const char *needed_library);
    void (*progress)(void *context, const char *path, uint64_t scanned_bytes);
};

enum scan_dependencies {
    SCAN_DEPENDENCIES_OF_PROGRAMS, /* Of those that are named, not those found in a folder. */
    SCAN_DEPENDENCIES_OF_LIBRARIES_TOO,
    SCAN_DEPENDENCIES_NONE
};

/* Scans files and folders, each file once. Handles SIGBUS from the first call on. */
void scan_paths(const struct scan_visitor *visitor, char *const *paths, size_t count,
                enum scan_dependencies dependencies);

/* Scans the content of one file. Opens no path: no dependency, no member of a thin archive. */
void scan_bytes(const struct scan_visitor *visitor, const char *name, struct view bytes);
