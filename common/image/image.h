/* GPU code images: fatbin containers, cubins and PTX. A cubin or PTX outside any fatbin is called
 * bare. Parsing checks every bound and borrows the caller's bytes. It reads only headers, except
 * that bare PTX must be read to its end. */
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

/* The numbers of the first two are part of cache keys. */
enum code_kind {
    CODE_SASS,
    CODE_PTX,
    CODE_LTO,
    CODE_TILE, /* Tile IR. */
    /* AMD's, which only the command reads. */
    CODE_AMD_OBJECT,
    CODE_SPIRV,
    CODE_BITCODE,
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
    const char *amd_target; /* In place of `arch`, in an image of AMD's. It is never freed. */
    unsigned isa_major, isa_minor; /* Of PTX. */
    unsigned cubin_layout;         /* Of SASS in a fatbin: 7 or 8, as its header tells. */
    bool debug;
    bool is_for_windows;
    bool opaque; /* The packing is unknown, as that of LTO-IR is: image_unpack refuses it. */
    enum packing packing;
    struct view stored;  /* The payload as it lies in the image. Bare PTX has no NUL in it. */
    uint64_t size_bytes; /* Of the unpacked payload, as the header claims. */
    /* Entries may be packed together, as by nvcc -concat. Then `stored` is their common stream,
     * which unpacks to `joint_bytes`, and this payload starts at `joint_offset` in that. */
    uint64_t joint_bytes, joint_offset;
    struct view options; /* The compiler options stored with the entry. */
    struct view name;
    /* The digest of `stored`. Only bare PTX has one, since the search for its end reads it all
     * anyway. */
    bool has_digest;
    struct digest digest;
};

enum image_format {
    IMAGE_FATBIN,
    IMAGE_CUBIN,
    IMAGE_PTX,
    /* AMD's: an offload bundle, and a bare code object. */
    IMAGE_BUNDLE,
    IMAGE_HSACO
};

/* One container, or a bare cubin or PTX as a single entry. */
struct image {
    enum image_format format;
    struct view bytes; /* From the image's first byte to its last. */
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

/* The two steps of image_unpack for an entry that is packed with others, so that a caller can take
 * the first once for them all. Both append. */
enum reason image_unpack_joint(const struct image_entry *entry, struct buffer *joint);
enum reason image_take_from_joint(const struct image_entry *entry, struct view joint,
                                  struct buffer *payload);

/* The bytes that the entry takes in its image. A common stream is divided by unpacked size. */
uint64_t image_stored_bytes(const struct image_entry *entry);

/* The structure that nvcc generates to point to a container, and passes to the runtime. */
struct image_wrapper {
    const void *container;
    const void *const *link_inputs; /* Of -rdc code, NULL-terminated. Else NULL. */
};

/* False when `pointer`, which may be NULL, is not a wrapper of a known version. */
bool image_unwrap(const void *pointer, struct image_wrapper *wrapper);

struct arch_text {
    char text[40];
};

/* A sort key, never 0, that orders by number and then by suffix. */
static inline uint64_t image_arch_order(struct arch arch)
{
    return ((uint64_t)arch.sm << 8 | (uint8_t)arch.suffix) + 1;
}

/* Reads "90", "90a" or "100f". False, with *arch untouched, for anything else. */
bool image_parse_arch(struct view text, struct arch *arch);

/* "sm_90a" for SASS, "compute_80" for PTX, "lto_90" for LTO-IR, "tile_100" for Tile IR. */
struct arch_text image_arch_text(enum code_kind kind, struct arch arch);

/* The same for an entry, or else its AMD target. */
struct arch_text image_entry_text(const struct image_entry *entry);

/* Such as "sass", "ptx" or "other". */
const char *image_kind_name(enum code_kind kind);

/* Such as "fatbin", "cubin" or "ptx". */
const char *image_format_name(enum image_format format);
