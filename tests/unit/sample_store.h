/* A store in the test's folder, with numbered entries. */
#pragma once

#include "common/cache/local/store.h"

enum {
    SAMPLE_FIRST_SPREAD =
        100000 /* Lower numbers fall into the shard "v1/00", the rest into four. */
};

/* Lasts until the test ends. The store is the folder unit_path("cache"). */
struct store *sample_store(enum mode mode);
struct store *sample_store_of_size(uint64_t limit_bytes);

struct digest sample_key(unsigned number);
const char *sample_path(unsigned number);
const char *sample_index_path(void);

/* Odd numbers have the kind "nvrtc", even ones "ptx". */
enum reason sample_put(struct store *store, unsigned number);
void sample_fill(struct store *store, unsigned count);

/* Aborts if a hit has the wrong content. */
enum reason sample_get(struct store *store, unsigned number);

/* Without `kinds`. */
struct store_stats sample_stats(struct store *store);

/* Waits for a child, which must exit with 0. */
void sample_expect_success(int child);
