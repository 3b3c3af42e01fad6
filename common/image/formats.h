/* The parser of each format, for parse.c. Each parser's file describes its layout.
 *
 * nvcc registers a fatbin through a 24-byte wrapper: the magic 0x466243B1, a 32-bit version, a
 * pointer to a container and a second pointer. Version 2 comes from -rdc=true. Its second pointer
 * leads to a NULL-terminated array of containers to link, which the program fills as it starts.
 * With PTX only, the main container is empty, and the array holds the program's PTX and the device
 * runtime. All integers in these formats are little-endian.
 *
 * `bytes` may reach far beyond readable memory, because the driver's loaders take no length. A
 * parser reads a byte only when the bytes before it say that it exists. On success it has set
 * image->bytes and added the entries; on failure the caller releases the image. */
#pragma once

#include "common/image/image.h"

/* `bytes` starts with the format's magic number. */
enum reason fatbin_parse(struct image *image, struct view bytes);
enum reason cubin_parse(struct image *image, struct view bytes);

/* `bytes` may be anything. Nothing after a NUL is read. PTX starts with .version and .target, with
 * any blank space and comments between the words. */
enum reason ptx_parse(struct image *image, struct view bytes);

/* For a cubin or PTX outside any fatbin: makes `entry` the only entry of the image. The caller has
 * set its `kind` and `stored`. */
enum reason image_set_bare(struct image *image, enum image_format format,
                           const struct image_entry *entry);
