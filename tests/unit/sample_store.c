#include "tests/unit/sample_store.h"

#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum {
    SAMPLE_BYTES = 3000
};

static struct config configs[MODE_OFF + 1];

struct store *sample_store(enum mode mode)
{
    static struct store *stores[MODE_OFF + 1];
    if (!stores[mode]) {
        configs[mode] = (struct config){.mode = mode, .store.folder = (char *)unit_path("cache")};
        stores[mode] = store_open(&configs[mode]);
    }
    ck_assert_ptr_nonnull(stores[mode]);
    return stores[mode];
}

struct store *sample_store_of_size(uint64_t limit_bytes)
{
    struct store *store = sample_store(MODE_CACHE);
    configs[MODE_CACHE].max_size_bytes = limit_bytes;
    return store;
}

struct digest sample_key(unsigned number)
{
    struct digest key = digest_of(view_of(&number, sizeof(number)));
    key.bytes[0] = number < SAMPLE_FIRST_SPREAD ? 0 : number % 4;
    return key;
}

const char *sample_path(unsigned number)
{
    char name[64];
    snprintf(name, sizeof(name), "cache/v1/00/%s", digest_to_text(sample_key(number)).text);
    return unit_path(name);
}

const char *sample_index_path(void)
{
    return unit_path("cache/v1/00/index");
}

static struct view content_of(unsigned number, uint8_t bytes[SAMPLE_BYTES])
{
    for (unsigned i = 0; i < SAMPLE_BYTES; i++)
        bytes[i] = (uint8_t)((number + 1) * i / 7);
    return view_of(bytes, SAMPLE_BYTES);
}

enum reason sample_put(struct store *store, unsigned number)
{
    uint8_t bytes[SAMPLE_BYTES];
    struct entry entry = {.kind = number % 2 ? "nvrtc" : "ptx", .compile_ns = number};
    entry_add_part(&entry, "code", content_of(number, bytes));
    return store_put(store, sample_key(number), &entry);
}

void sample_fill(struct store *store, unsigned count)
{
    for (unsigned number = 0; number < count; number++)
        ck_assert_int_eq(sample_put(store, number), REASON_NONE);
}

enum reason sample_get(struct store *store, unsigned number)
{
    uint8_t bytes[SAMPLE_BYTES];
    struct entry entry;
    enum reason reason = store_get(store, sample_key(number), &entry);
    if (!reason && (entry.compile_ns != number ||
                    !view_equal(entry_part(&entry, "code"), content_of(number, bytes))))
        abort();
    entry_release(&entry);
    return reason;
}

struct store_stats sample_stats(struct store *store)
{
    struct store_stats stats;
    ck_assert_int_eq(store_read_stats(store, &stats), REASON_NONE);
    free(stats.kinds);
    stats.kinds = NULL;
    return stats;
}

void sample_expect_success(int child)
{
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
