#include "tools/inspect/judge.h"

/* A wrapper's list of inputs is filled at run time, so every input is taken to be on it. */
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
        enum verdict verdict = select_entry(&image->image, &target).verdict;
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
    struct selection selection = select_entry(decisive, &judge->target);
    if (judge->has_link && image->role == SCAN_LINKED &&
        (!decisive->entry_count || selection.verdict == VERDICT_NO_BINARY)) {
        decisive = &judge->decisive_input->image;
        selection = select_entry(decisive, &judge->target);
    }
    bool is_input = judge->has_link && image->role == SCAN_LINK_INPUT;
    bool is_empty = !decisive->entry_count || image->role == SCAN_VACANT;
    return (struct judgement){selection, decisive, !is_empty && !is_input};
}
