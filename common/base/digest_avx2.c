/* The hash for AVX2. Built with -mavx2 on x86-64, and called only where the processor has it. */
#include "common/base/digest_xxh3.h"

struct digest digest_with_avx2(struct view bytes)
{
    return digest_xxh3(bytes);
}

struct digest digest_pieces_with_avx2(digest_source *next, void *context)
{
    return digest_xxh3_pieces(next, context);
}
