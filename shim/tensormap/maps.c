#include "shim/tensormap/maps.h"

#include "common/base/digest.h"
#include "common/tensormap/rules.h"
#include "shim/engine/engine.h"

#include <stdatomic.h>

enum {
    KEPT_MAPS = 4096,
    SKETCH_BITS = 16
};

/* A ring. A sketch is a cheap 16-bit hash, which rules out most offsets without a digest. */
static struct {
    struct digest digest;
    uint16_t sketch;
} kept[KEPT_MAPS];
static atomic_size_t added_count;
static _Atomic uint16_t sketch_counts[1 << SKETCH_BITS];

/* CUTLASS and Triton clear bit 85 of a small tensor's map after the driver has made it. */
static void read_words(const uint8_t *map, uint64_t *words, size_t size)
{
    memcpy(words, map, size);
    words[1] &= ~(UINT64_C(1) << (85 - 64));
}

static struct digest digest_of_map(const uint8_t *map)
{
    uint64_t words[TENSORMAP_BYTES / 8];
    read_words(map, words, sizeof(words));
    return digest_of(view_of(words, sizeof(words)));
}

static uint16_t sketch_of(const uint8_t *map)
{
    uint64_t words[TENSORMAP_BYTES / 16];
    read_words(map, words, sizeof(words));
    uint64_t mixed = 0;
    for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
        mixed += words[i] * (UINT64_C(0x9e3779b97f4a7c15) * (2 * i + 1));
    return (uint16_t)(mixed >> (64 - SKETCH_BITS));
}

static bool is_kept(const uint8_t *map)
{
    if (!sketch_counts[sketch_of(map)])
        return false;
    struct digest digest = digest_of_map(map);
    bool found = false;
    engine_lock();
    size_t added = added_count;
    for (size_t age = 1; !found && age <= added && age <= KEPT_MAPS; age++)
        found = digest_equal(kept[(added - age) % KEPT_MAPS].digest, digest);
    engine_unlock();
    return found;
}

void maps_remember(const void *map)
{
    if (is_kept(map))
        return;
    struct digest digest = digest_of_map(map);
    engine_lock();
    size_t slot = added_count % KEPT_MAPS;
    if (added_count++ >= KEPT_MAPS)
        sketch_counts[kept[slot].sketch]--;
    kept[slot].digest = digest;
    kept[slot].sketch = sketch_of(map);
    sketch_counts[kept[slot].sketch]++;
    engine_unlock();
}

bool maps_exist(void)
{
    return added_count != 0;
}

size_t maps_find(struct view bytes, size_t start)
{
    /* Runs of one value, such as zeros, are looked up once. */
    size_t rejected = SIZE_MAX;
    for (size_t offset = start; offset + TENSORMAP_BYTES <= bytes.size; offset += 8) {
        const uint8_t *map = bytes.data + offset;
        if (!sketch_counts[sketch_of(map)] ||
            (rejected != SIZE_MAX && memcmp(bytes.data + rejected, map, TENSORMAP_BYTES) == 0))
            continue;
        if (is_kept(map))
            return offset;
        rejected = offset;
    }
    return bytes.size;
}
