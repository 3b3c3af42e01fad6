/* Times look-ups in a small and a large store, and in seeds of them, side by side.
 *
 *   bench_store FOLDER SMALL_COUNT LARGE_COUNT
 *
 * Each line of the output is a round: nanoseconds for the small store, the large store, the small
 * seed and the large seed. A look-up opens all that it needs, as the first one in a process does.
 */
#include "common/base/clock.h"
#include "common/cache/seed/seed.h"
#include "common/cache/tiers.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    ENTRY_BYTES = 3000,
    ROUNDS = 2000
};

struct subject {
    struct config in_store, in_seed;
    unsigned count;
};

static struct digest key_of(unsigned number)
{
    return digest_of(view_of(&number, sizeof(number)));
}

static char *path_of(const char *folder, const char *name, unsigned count)
{
    char *path;
    if (asprintf(&path, "%s/%s-%u", folder, name, count) < 0)
        err(1, "asprintf");
    return path;
}

static void fill(const struct subject *subject)
{
    static const uint8_t content[ENTRY_BYTES];
    struct entry entry = {.kind = "ptx"};
    entry_add_part(&entry, "cubin", view_of(content, sizeof(content)));
    struct store *store = store_open(&subject->in_store);
    struct seed_writer writer = {.stream = fopen(subject->in_seed.seeds, "w"),
                                 .mac_key = &(struct mac_key){0}};
    bool ok = store && writer.stream;
    for (unsigned i = 0; ok && i < subject->count; i++)
        ok = !store_put(store, key_of(i), &entry) && seed_writer_add(&writer, key_of(i), &entry);
    if (!ok || !seed_writer_finish(&writer) || fclose(writer.stream) != 0)
        errx(1, "cannot fill %s", subject->in_store.store.folder);
    seed_writer_release(&writer);
    store_close(store);
}

static uint64_t time_hit_ns(const struct config *config, unsigned number)
{
    uint64_t start_ns = clock_monotonic_ns();
    struct store *store = store_open(config);
    struct tiers *tiers = tiers_open(config, store);
    struct entry entry;
    if (!store || !tiers || tiers_get(tiers, key_of(number), &entry, NULL))
        errx(1, "entry %u is missing", number);
    entry_release(&entry);
    tiers_close(tiers);
    store_close(store);
    return clock_monotonic_ns() - start_ns;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: bench_store FOLDER SMALL_COUNT LARGE_COUNT");
    static struct subject subjects[2];
    for (int i = 0; i < 2; i++) {
        unsigned count = subjects[i].count = (unsigned)strtoul(argv[2 + i], NULL, 10);
        if (count == 0)
            errx(2, "a count must be positive");
        subjects[i].in_store.store.folder = path_of(argv[1], "store", count);
        subjects[i].in_seed.store.folder = path_of(argv[1], "absent", count);
        subjects[i].in_seed.seeds = path_of(argv[1], "seed", count);
        fill(&subjects[i]);
    }
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 4; i++) {
            const struct subject *subject = &subjects[i % 2];
            uint64_t elapsed_ns = time_hit_ns(i < 2 ? &subject->in_store : &subject->in_seed,
                                              round * 7919 % subject->count);
            printf("%" PRIu64 "%c", elapsed_ns, i < 3 ? ' ' : '\n');
        }
    }
    return 0;
}
