#include "tools/scan/prediction.h"

#include "common/image/driver_age.h"
#include "tools/scan/amd_image.h"
#include "tools/scan/amd_target.h"

/* Which inputs belong to a device link is known only at run time, so all in the file are taken to.
 */
void judge_init(struct judge *judge, const struct scan_file *file, struct select_target target)
{
    *judge = (struct judge){.target = target};
    enum verdict gravest = VERDICT_SASS;
    bool has_result = false;
    for (size_t i = 0; i < file->image_count; i++) {
        const struct scan_image *image = &file->images[i];
        has_result |= image->role == SCAN_LINKED;
        if (image->role != SCAN_LINK_INPUT)
            continue;
        enum verdict verdict = driver_age_select(&image->image, &target).verdict;
        if (!judge->decisive_input || verdict_is_graver(verdict, gravest)) {
            judge->decisive_input = image;
            gravest = verdict;
        }
    }
    judge->has_link = has_result && judge->decisive_input;
}

struct judgement judge_image(const struct judge *judge, const struct scan_image *image)
{
    const struct image *decisive = &image->image;
    const char *amd_target = judge->target.amd_target;
    if (amd_image_is_one(decisive) != (amd_target != NULL))
        return (struct judgement){.decisive = decisive, .is_foreign = true};
    bool is_for_linkers = image->role == SCAN_LINKER_ONLY;
    if (amd_target)
        return (struct judgement){amd_target_select(decisive, amd_target), decisive,
                                  !is_for_linkers, false};

    struct selection selection = driver_age_select(decisive, &judge->target);
    if (judge->has_link && image->role == SCAN_LINKED &&
        (!decisive->entry_count || selection.verdict == VERDICT_NO_BINARY)) {
        decisive = &judge->decisive_input->image;
        selection = driver_age_select(decisive, &judge->target);
    }
    bool is_input = judge->has_link && image->role == SCAN_LINK_INPUT;
    bool is_empty = !decisive->entry_count || image->role == SCAN_EMPTY;
    return (struct judgement){selection, decisive, !is_empty && !is_input && !is_for_linkers,
                              false};
}
