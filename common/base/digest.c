#include "common/base/digest_xxh3.h"
#include "common/base/text.h"

/* A processor needs some microseconds to wake its widest units. */
enum {
    WIDEST_FROM_BYTES = 128 * 1024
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
