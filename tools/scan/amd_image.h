/* AMD's images: Clang's offload bundles, plain or compressed, and bare code objects. The parsers
 * borrow the bytes; after a failure *image is empty. Integers are little-endian, and
 * tests/fixtures/amd holds samples from Clang 22.
 *
 * A bundle has its magic and a 64-bit count. Each entry then has its offset, its size and the
 * length of its ID in 64 bits each, and the ID.
 *
 * A compressed bundle has "CCOB", a 16-bit version and method, the total and unpacked sizes, 8
 * bytes of a hash, and a zstd frame of a bundle. The sizes have 32 bits in version 2 and 64 in
 * version 3. Version 1, known from LLVM's source alone, lacks the total.
 *
 * A code object is an ELF file for EM_AMDGPU. e_flags has the processor in 0xFF, XNACK in 0x300 and
 * SRAM ECC in 0xC00. */
#pragma once

#include "common/image/image.h"

#define AMD_BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

/* Whether the bytes start as a bundle of either form does. */
bool amd_image_is_bundle(struct view bytes);

/* Parses the bundle that starts `bytes`. REASON_UNKNOWN_IMAGE for a sound one with no code for AMD,
 * or with a compression other than zstd; else REASON_CORRUPT_IMAGE. */
enum reason amd_image_parse_bundle(struct image *image, struct view bytes);

/* `bytes` is a whole ELF file for EM_AMDGPU. */
void amd_image_of_code_object(struct image *image, struct view bytes);

/* For a section of an object from -fgpu-rdc, named by the magic and an entry's ID. False for the
 * host's entry. */
bool amd_image_of_section(struct image *image, struct view id, struct view content);

static inline bool amd_image_is_one(const struct image *image)
{
    return image->format == IMAGE_BUNDLE || image->format == IMAGE_HSACO;
}
