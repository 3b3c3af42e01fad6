/* The hash for AVX-512. Built with -mavx512f on x86-64, and called only where it is present. */
#include "common/base/digest_xxh3.h"

struct digest digest_with_avx512(struct view bytes)
{
    return digest_xxh3(bytes);
}

struct digest digest_pieces_with_avx512(digest_source *next, void *context)
{
    return digest_xxh3_pieces(next, context);
}
