/* A host's own LMDB, zstd and so on, of some other version. A call from jitlens must not get here.
 */
#include <stdlib.h>

#define DEFINE(name)                                        \
    __attribute__((visibility("default"))) void name(void); \
    void name(void)                                         \
    {                                                       \
        abort();                                            \
    }

DEFINE(mdb_env_create)
DEFINE(mdb_txn_begin)
DEFINE(mdb_get)
DEFINE(ZSTD_compress)
DEFINE(ZSTD_decompress)
DEFINE(LZ4_decompress_safe)
DEFINE(XXH3_128bits)
DEFINE(redisReaderCreate)
