#include "tools/commands/cache/listing.h"

#include "tools/base/sort.h"

struct reading {
    struct store *store;
    struct listing *listing;
};

static bool add_record(void *context, const struct store_record *record)
{
    struct reading *reading = context;
    struct store_details details = {0};
    enum reason reason = store_describe(reading->store, record->key, &details);
    if (reason == REASON_NOT_CACHED)
        return true;
    *ARRAY_PUSH(reading->listing->items, reading->listing->count) =
        reason ? (struct store_details){.record = *record} : details;
    return true;
}

static int compare_uses(const void *a, const void *b)
{
    uint64_t first = ((const struct store_details *)a)->record.last_use_us;
    uint64_t second = ((const struct store_details *)b)->record.last_use_us;
    return (first < second) - (first > second);
}

enum reason listing_read(struct store *store, struct listing *listing)
{
    *listing = (struct listing){0};
    struct reading reading = {.store = store, .listing = listing};
    enum reason reason = store_for_each(store, add_record, &reading);
    SORT(listing->items, listing->count, compare_uses);
    return reason;
}
