#include "tools/findings/image_advice.h"

void image_advice_add_entries(struct draft *draft, const struct image *image,
                              const struct select_target *target)
{
    struct buffer *evidence = &draft->evidence;
    if (target->sm)
        buffer_printf(evidence, "the GPU is sm_%u; ", target->sm);
    buffer_add_string(evidence, "the image holds ");
    advice_add_holdings(evidence, image);
    draft_end_line(evidence);

    size_t size = evidence->size;
    if (target->sm)
        advice_add_faults(evidence, image, target);
    if (evidence->size > size)
        draft_end_line(evidence);
}

void image_advice_add_settings(struct draft *draft, const struct image *image, unsigned sm)
{
    for (enum build_system system = 0; system < BUILD_SYSTEM_COUNT; system++) {
        advice_add_build_setting(&draft->remedy, system, image, sm);
        draft_end_line(&draft->remedy);
    }
}
