/* GPU code images: fatbin containers, cubins and PTX. Parsing reads headers only, but for bare
 * PTX. It checks every bound, and borrows the caller's bytes. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"
#include "common/base/reason.h"

/* An image that claims more than these is corrupt. */
#define IMAGE_MAX_BYTES (UINT64_C(4) << 30)
#define IMAGE_MAX_UNPACKED_BYTES (UINT64_C(1) << 30) /* Of one entry. */
#define IMAGE_MAX_ENTRIES 4096

/* sm_90a is {90, 'a'}. The suffix is 'a', 'f' or 0. */
struct arch {
    unsigned sm;
    char suffix;
};

enum code_kind {
    CODE_SASS,
    CODE_PTX,
    CODE_LTO,
    CODE_OTHER
};

enum packing {
    PACKING_PLAIN,
    PACKING_LZ4,
    PACKING_ZSTD
};

struct image_entry {
    enum code_kind kind;
    struct arch arch;
    unsigned isa_major, isa_minor; /* Of PTX. */
    bool debug;
    bool opaque; /* The packing is unknown, as that of LTO-IR is: image_unpack refuses it. */
    enum packing packing;
    struct view stored;  /* The payload as it lies in the image. Bare PTX has no NUL in it. */
    uint64_t size_bytes; /* Of the unpacked payload, as the header claims. */
    struct view options; /* The compiler options stored with the entry. */
    struct view name;
    /* Of `stored`, for bare PTX alone: finding its end has read it all anyway. */
    bool has_digest;
    struct digest digest;
};

enum image_format {
    IMAGE_FATBIN,
    IMAGE_CUBIN,
    IMAGE_PTX
};

/* One container, or a bare cubin or PTX as a single entry. */
struct image {
    enum image_format format;
    struct view bytes; /* The image's own extent. */
    struct image_entry *entries;
    size_t entry_count;
};

/* Parses the image that starts `bytes`, which may go on beyond it. Fails with
 * REASON_UNKNOWN_IMAGE, _CORRUPT_IMAGE or _OUT_OF_MEMORY; *image is then empty. */
enum reason image_parse(struct image *image, struct view bytes);

/* As image_parse, for a pointer as the driver's loaders take it: the length comes from the image
 * itself. NULL gives REASON_NULL_IMAGE. Unwrap a wrapper first. */
enum reason image_parse_pointer(struct image *image, const void *pointer);

void image_release(struct image *image);

/* Appends the entry's unpacked payload to *payload; PTX without its NUL and padding. */
enum reason image_unpack(const struct image_entry *entry, struct buffer *payload);

/* What nvcc puts in front of a container. */
struct image_wrapper {
    const void *container;
    const void *const *link_inputs; /* Of version 2, NULL-terminated: what to link. Else NULL. */
};

/* False when `pointer`, which may be NULL, is not a wrapper of a known version. */
bool image_unwrap(const void *pointer, struct image_wrapper *wrapper);

struct arch_text {
    char text[24];
};

/* Sorts by number, then by suffix. */
static inline uint64_t image_arch_order(struct arch arch)
{
    return ((uint64_t)arch.sm << 8 | (uint8_t)arch.suffix) + 1;
}

/* Reads "90", "90a" or "100f". False, with *arch untouched, for anything else. */
bool image_parse_arch(struct view text, struct arch *arch);

/* "sm_90a" for SASS, "compute_80" for PTX, "lto_90" for LTO-IR. */
struct arch_text image_arch_text(enum code_kind kind, struct arch arch);

/* "sass", "ptx", "lto" or "other". */
const char *image_kind_name(enum code_kind kind);

/* "fatbin", "cubin" or "ptx". */
const char *image_format_name(enum image_format format);
