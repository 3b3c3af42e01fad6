/* The parser of each format, for image.c. docs/images.md describes the layouts.
 *
 * `bytes` may reach far beyond readable memory, because the driver's loaders take no length. A
 * parser reads a byte only when the bytes before it say that it exists. On success it has set
 * image->bytes and added the entries; on failure the caller releases the image. */
#pragma once

#include "common/image/image.h"

/* `bytes` starts with the format's magic number. */
enum reason fatbin_parse(struct image *image, struct view bytes);
enum reason cubin_parse(struct image *image, struct view bytes);

/* `bytes` may be anything. Nothing after a NUL is read. */
enum reason ptx_parse(struct image *image, struct view bytes);

/* Makes `entry`, of which the caller has set the kind and `stored`, the whole of the image. */
enum reason image_set_bare(struct image *image, enum image_format format,
                           const struct image_entry *entry);
