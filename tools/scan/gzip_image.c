/* Images that a host file holds as gzip streams, as FFmpeg holds its PTX. This uses zlib itself,
 * since libarchive does not tell where a stream ends among other bytes. */
#include "tools/scan/scanner.h"

#define ZLIB_CONST
#include <zlib.h>

#include <sys/param.h>

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    CHUNK_BYTES = 256 << 10
};

static int inflate_more(z_stream *stream, struct buffer *out, size_t size)
{
    stream->next_out = buffer_extend(out, size);
    stream->avail_out = (uInt)size;
    int status = inflate(stream, Z_NO_FLUSH);
    buffer_truncate(out, out->size - stream->avail_out);
    return status;
}

/* Unpacks the rest of a stream whose head is that of an image. */
static void take_image(const struct scan_source *source, size_t position, z_stream *stream,
                       int status, struct buffer *content)
{
    while (status == Z_OK && content->size <= IMAGE_MAX_UNPACKED_BYTES) {
        size_t before = content->size;
        status = inflate_more(stream, content, CHUNK_BYTES);
        if (!scanner_charge(source->scanner, source->file->path, content->size - before))
            return;
    }
    struct image image;
    if (status != Z_STREAM_END || image_parse(&image, buffer_view(content)) != REASON_NONE) {
        scanner_damage(source, position, "an image in gzip that is corrupt, or is over 1 GiB");
        return;
    }
    scanner_add(source, &image, position)->unpacked = *content;
    *content = (struct buffer){0};
}

size_t gzip_image_take(const struct scan_source *source, size_t position, size_t end)
{
    z_stream stream = {.next_in = source->bytes.data + position,
                       .avail_in = (uInt)MIN(end - position, 2 * (size_t)SCAN_HEAD_BYTES)};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        return 0;
    struct buffer content = {0};
    int status = inflate_more(&stream, &content, SCAN_HEAD_BYTES);
    bool is_image = content_is_cuda_image(buffer_view(&content));
    if (is_image) {
        stream.avail_in = (uInt)MIN(end - position - stream.total_in, IMAGE_MAX_UNPACKED_BYTES);
        take_image(source, position, &stream, status, &content);
    }
    inflateEnd(&stream);
    buffer_release(&content);
    return is_image ? stream.total_in : 0;
}
