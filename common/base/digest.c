#include "common/base/digest_xxh3.h"
#include "common/base/file.h"
#include "common/base/text.h"

enum {
    FILE_PIECE_BYTES = 32 << 10,
    /* A processor needs some microseconds to power up AVX-512, so short inputs avoid it. */
    WIDEST_FROM_BYTES = 128 * 1024,
    /* Fits the first-level cache. */
    STRING_PIECE_BYTES = 16 * 1024
};

static const char hex_digits[] = "0123456789abcdef";

struct digest digest_of(struct view bytes)
{
#ifdef __x86_64__
    if (bytes.size >= WIDEST_FROM_BYTES && __builtin_cpu_supports("avx512f"))
        return digest_with_avx512(bytes);
    if (__builtin_cpu_supports("avx2"))
        return digest_with_avx2(bytes);
#endif
    return digest_xxh3(bytes);
}

struct digest digest_of_pieces(digest_source *next, void *context,
                               __attribute__((unused)) size_t expected_bytes)
{
#ifdef __x86_64__
    if (expected_bytes >= WIDEST_FROM_BYTES && __builtin_cpu_supports("avx512f"))
        return digest_pieces_with_avx512(next, context);
    if (__builtin_cpu_supports("avx2"))
        return digest_pieces_with_avx2(next, context);
#endif
    return digest_xxh3_pieces(next, context);
}

struct file_reader {
    struct file_range rest;
    uint8_t piece[FILE_PIECE_BYTES];
};

static struct view next_of_file(void *file_reader)
{
    struct file_reader *reader = file_reader;
    struct file_range *rest = &reader->rest;
    size_t size = rest->size_bytes < FILE_PIECE_BYTES ? rest->size_bytes : FILE_PIECE_BYTES;
    if (!file_read_at(rest->fd, reader->piece, size, rest->offset))
        return (struct view){0};
    rest->offset += size;
    rest->size_bytes -= size;
    return view_of(reader->piece, size);
}

bool digest_of_file(int fd, uint64_t size_bytes, struct digest *digest)
{
    struct file_reader reader;
    reader.rest = (struct file_range){fd, 0, size_bytes};
    *digest = digest_of_pieces(next_of_file, &reader, size_bytes);
    return reader.rest.size_bytes == 0;
}

static struct view string_start(struct view text, size_t most_bytes)
{
    size_t limit = text.size < most_bytes ? text.size : most_bytes;
    return view_of(text.data, strnlen((const char *)text.data, limit));
}

static struct view next_of_string(void *cursor)
{
    struct cursor *in = cursor;
    return cursor_take(in, string_start(in->rest, STRING_PIECE_BYTES).size);
}

struct digest digest_of_string(struct view *text)
{
    struct cursor in = {.rest = *text};
    struct digest digest =
        digest_of_pieces(next_of_string, &in, string_start(*text, WIDEST_FROM_BYTES).size);
    text->size -= in.rest.size;
    return digest;
}

struct digest_text digest_to_text(struct digest digest)
{
    struct digest_text hex;
    text_write_hex(hex.text, digest_view(&digest));
    return hex;
}

bool digest_from_text(struct view text, struct digest *digest)
{
    if (text.size != 2 * sizeof(digest->bytes))
        return false;
    *digest = (struct digest){0};
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = text.data[i] ? strchr(hex_digits, text.data[i]) : NULL;
        if (!digit)
            return false;
        digest->bytes[i / 2] = (uint8_t)(digest->bytes[i / 2] << 4 | (digit - hex_digits));
    }
    return true;
}
