#include "tools/commands/inspect/inventory.h"

#include "common/image/advice.h"
#include "common/image/driver_age.h"
#include "tools/base/sort.h"
#include "tools/scan/prediction.h"

#include <stdlib.h>

/* Among AMD's targets, gfx90a comes before gfx1030. */
static int compare(const struct holding *a, const struct holding *b)
{
    int order =
        SORT_ORDER({a->kind, b->kind}, {image_arch_order(a->arch), image_arch_order(b->arch)});
    if (order || !a->amd_target || !b->amd_target)
        return order ? order : !!a->amd_target - !!b->amd_target;
    order = SORT_ORDER({strcspn(a->amd_target, ":"), strcspn(b->amd_target, ":")});
    return order ? order : strcmp(a->amd_target, b->amd_target);
}

static struct holding holding_of(const struct image_entry *entry, bool has_code)
{
    return (struct holding){.kind = entry->kind,
                            .arch = entry->arch,
                            .amd_target = entry->amd_target,
                            .entries = 1,
                            .stored_bytes = image_stored_bytes(entry),
                            .unpacked_bytes = entry->size_bytes,
                            .has_code = has_code};
}

struct arch_text holding_name(const struct holding *holding)
{
    return image_entry_text(&(struct image_entry){
        .kind = holding->kind, .arch = holding->arch, .amd_target = holding->amd_target});
}

static size_t place_of(const struct holdings *holdings, const struct holding *wanted)
{
    size_t low = 0;
    for (size_t high = holdings->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(&holdings->items[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t holdings_find(const struct holdings *holdings, const struct image_entry *entry)
{
    struct holding wanted = holding_of(entry, false);
    return place_of(holdings, &wanted);
}

static void holdings_add(struct holdings *holdings, struct holding more)
{
    size_t place = place_of(holdings, &more);
    if (place >= holdings->count || compare(&holdings->items[place], &more) != 0) {
        ARRAY_PUSH(holdings->items, holdings->count);
        memmove(&holdings->items[place + 1], &holdings->items[place],
                (holdings->count - 1 - place) * sizeof(struct holding));
        holdings->items[place] = more;
        return;
    }
    struct holding *item = &holdings->items[place];
    item->entries += more.entries;
    item->has_code |= more.has_code;
    item->stored_bytes += more.stored_bytes;
    item->unpacked_bytes += more.unpacked_bytes;
}

void holdings_merge(struct holdings *sum, const struct holdings *more)
{
    for (size_t i = 0; i < more->count; i++)
        holdings_add(sum, more->items[i]);
}

void holdings_add_names(struct buffer *out, const struct holdings *holdings)
{
    size_t added = 0;
    for (size_t i = 0; i < holdings->count; i++)
        if (holdings->items[i].has_code)
            buffer_printf(out, "%s%s", added++ ? " " : "  ",
                          holding_name(&holdings->items[i]).text);
}

static void explain_for_amd(struct explanation *explanation, const struct judgement *judgement,
                            const char *target)
{
    if (judgement->selection.verdict == VERDICT_UNKNOWN) {
        advice_add_doubt(&explanation->cause, judgement->selection.doubt);
        return;
    }
    const struct image *image = judgement->decisive;
    buffer_printf(&explanation->cause, "it has no code for %s, only for", target);
    for (size_t i = 0; i < image->entry_count; i++)
        buffer_printf(&explanation->cause, "%s %s", i ? "," : "", image->entries[i].amd_target);
    buffer_printf(&explanation->fix,
                  "rebuild it with --offload-arch=%s as well, as by CMAKE_HIP_ARCHITECTURES or "
                  "PYTORCH_ROCM_ARCH",
                  target);
}

static void explain_doubt(struct explanation *explanation, enum doubt doubt, unsigned sm)
{
    advice_add_doubt(&explanation->cause, doubt);
    buffer_add_string(&explanation->fix, "try it on that GPU, or rebuild it ");
    if (doubt == DOUBT_JOINT)
        buffer_add_string(&explanation->fix, "without -concat");
    else if (doubt == DOUBT_FALLBACK)
        buffer_add_string(&explanation->fix, "with a toolkit of the driver's major version");
    else
        buffer_printf(&explanation->fix, "with SASS for sm_%u", sm);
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
    if (target->amd_target) {
        explain_for_amd(explanation, judgement, target->amd_target);
        return;
    }
    if (driver_age_needed_by_gpu(target)) {
        advice_add_gpu_too_new(&explanation->cause, &explanation->fix, target);
    } else if (judgement->selection.verdict == VERDICT_UNKNOWN) {
        explain_doubt(explanation, judgement->selection.doubt, target->sm);
    } else {
        advice_add_cause(&explanation->cause, image, target, judgement->selection.result);
        advice_add_fix(&explanation->fix, image, target, judgement->selection.result);
    }
}

static void find_result(struct target_result *result, const struct scan_file *file,
                        struct select_target target)
{
    struct judge judge;
    judge_init(&judge, file, target);
    for (size_t i = 0; i < file->image_count; i++) {
        struct judgement judgement = judge_image(&judge, &file->images[i]);
        if (!judgement.is_loaded)
            continue;
        enum verdict verdict = judgement.selection.verdict;
        result->images[verdict]++;
        if (verdict != VERDICT_SASS && verdict != VERDICT_PTX_JIT)
            explain(&result->explanations[verdict], &judgement, &target);
    }
}

const struct inventory_file *inventory_add(struct inventory *inventory,
                                           const struct scan_file *file)
{
    struct target_result *results = calloc(inventory->targets.count + 1, sizeof(*results));
    struct inventory_file *added = ARRAY_PUSH(inventory->files, inventory->file_count);
    *added = (struct inventory_file){strdup(file->path), file->image_count, .results = results};
    for (size_t i = 0; i < inventory->targets.count; i++)
        find_result(&results[i], file, targets_get(&inventory->targets, i));
    for (size_t i = 0; i < file->image_count; i++) {
        const struct image *image = &file->images[i].image;
        bool has_code = file->images[i].role != SCAN_EMPTY;
        for (size_t j = 0; j < image->entry_count; j++)
            holdings_add(&added->holdings, holding_of(&image->entries[j], has_code));
    }
    holdings_merge(&inventory->total, &added->holdings);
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
        for (size_t j = 0; j < inventory->targets.count; j++)
            for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
                release_explanation(&file->results[j].explanations[verdict]);
        free(file->results);
        free(file->holdings.items);
        free(file->path);
    }
    free(inventory->files);
    free(inventory->total.items);
    *inventory = (struct inventory){0};
}
