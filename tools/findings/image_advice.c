#include "tools/findings/image_advice.h"

#include "common/image/rebuild.h"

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

/* A cubin or bare PTX has room for one architecture, and comes from no project's build. */
void image_advice_add_rebuild(struct draft *draft, const struct image *image, unsigned sm)
{
    struct buffer *remedy = &draft->remedy;
    bool is_fatbin = image->format == IMAGE_FATBIN;
    buffer_add_string(remedy, is_fatbin ? "rebuild it" : "compile its source");
    rebuild_add_toolkits(remedy, image, sm);
    if (!is_fatbin) {
        DRAFT_LINE(remedy, " to a cubin for sm_%u, with nvcc or NVRTC:", sm);
        DRAFT_LINE(remedy, "-cubin -arch=sm_%u", sm);
        DRAFT_LINE(remedy, "--gpu-architecture=sm_%u", sm);
        return;
    }
    DRAFT_LINE(remedy, " with SASS for sm_%u:", sm);
    for (enum build_system system = 0; system < BUILD_SYSTEM_COUNT; system++) {
        rebuild_add_setting(remedy, system, image, sm);
        draft_end_line(remedy);
    }
}

bool image_advice_is_loose(const struct event *load)
{
    return load->file || (load->from_heap && load->is_bare);
}
