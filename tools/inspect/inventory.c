#include "tools/inspect/inventory.h"

#include "common/base/array.h"
#include "common/image/advice.h"
#include "tools/inspect/judge.h"

#include <stdlib.h>

static uint64_t order_of(enum code_kind kind, struct arch arch)
{
    return (uint64_t)kind << 40 | (uint64_t)arch.sm << 8 | (uint8_t)arch.suffix;
}

size_t holdings_find(const struct holdings *holdings, const struct image_entry *entry)
{
    size_t low = 0;
    for (size_t high = holdings->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct holding *item = &holdings->items[middle];
        if (order_of(item->kind, item->arch) < order_of(entry->kind, entry->arch))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holdings_add(struct holdings *holdings, const struct image_entry *entry, bool has_code)
{
    size_t place = holdings_find(holdings, entry);
    if (place >= holdings->count ||
        order_of(holdings->items[place].kind, holdings->items[place].arch) !=
            order_of(entry->kind, entry->arch)) {
        if (!ARRAY_PUSH(holdings->items, holdings->count))
            return false;
        memmove(&holdings->items[place + 1], &holdings->items[place],
                (holdings->count - 1 - place) * sizeof(struct holding));
        holdings->items[place] = (struct holding){.kind = entry->kind, .arch = entry->arch};
    }
    struct holding *item = &holdings->items[place];
    item->entries++;
    item->has_code |= has_code;
    item->stored_bytes += entry->stored.size;
    item->unpacked_bytes += entry->size_bytes;
    return true;
}

static void explain(struct explanation *explanation, const struct judgement *judgement,
                    const struct select_target *target)
{
    const struct image *image = judgement->decisive;
    if (image->entry_count <= explanation->entry_count)
        return;
    explanation->entry_count = image->entry_count;
    buffer_truncate(&explanation->cause, 0);
    buffer_truncate(&explanation->fix, 0);
    advice_add_cause(&explanation->cause, image, target, judgement->selection.result);
    advice_add_fix(&explanation->fix, image, target, judgement->selection.result);
}

static void find_outcome(struct outcome *outcome, const struct scan_file *file,
                         struct select_target target)
{
    struct judge judge;
    judge_init(&judge, file, target);
    for (size_t i = 0; i < file->image_count; i++) {
        struct judgement judgement = judge_image(&judge, &file->images[i]);
        if (!judgement.is_loaded)
            continue;
        enum verdict verdict = judgement.selection.verdict;
        outcome->images[verdict]++;
        if (verdict == VERDICT_NO_BINARY)
            explain(&outcome->no_binary, &judgement, &target);
        else if (verdict == VERDICT_JIT_FAILED)
            explain(&outcome->jit_failed, &judgement, &target);
    }
}

const struct inventory_file *inventory_add(struct inventory *inventory,
                                           const struct scan_file *file)
{
    char *path = strdup(file->path);
    struct outcome *outcomes = calloc(inventory->targets.count + 1, sizeof(*outcomes));
    struct inventory_file *added =
        path && outcomes ? ARRAY_PUSH(inventory->files, inventory->file_count) : NULL;
    if (!added) {
        free(path);
        free(outcomes);
        return NULL;
    }
    *added = (struct inventory_file){path, file->image_count, .outcomes = outcomes};
    for (size_t i = 0; i < inventory->targets.count; i++)
        find_outcome(&outcomes[i], file, targets_get(&inventory->targets, i));
    for (size_t i = 0; i < file->image_count; i++) {
        const struct image *image = &file->images[i].image;
        bool has_code = file->images[i].role != SCAN_VACANT;
        for (size_t j = 0; j < image->entry_count; j++)
            if (!holdings_add(&added->holdings, &image->entries[j], has_code) ||
                !holdings_add(&inventory->total, &image->entries[j], has_code))
                return NULL;
    }
    return added;
}

static void release_explanation(struct explanation *explanation)
{
    buffer_release(&explanation->cause);
    buffer_release(&explanation->fix);
}

void inventory_release(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->file_count; i++) {
        struct inventory_file *file = &inventory->files[i];
        for (size_t j = 0; j < inventory->targets.count; j++) {
            release_explanation(&file->outcomes[j].no_binary);
            release_explanation(&file->outcomes[j].jit_failed);
        }
        free(file->outcomes);
        free(file->holdings.items);
        free(file->path);
    }
    free(inventory->files);
    free(inventory->total.items);
    *inventory = (struct inventory){0};
}
