#include "tools/findings/image_advice.h"

#include "common/cuda/known_library.h"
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

static bool has_family_code(const struct image *image)
{
    for (size_t i = 0; i < image->entry_count; i++)
        if (image->entries[i].arch.suffix == 'f')
            return true;
    return false;
}

/* CMake 3.25 and PyTorch reject a family, such as 100f, in their lists of architectures. */
static void add_settings(struct buffer *remedy, const struct image *image,
                         const struct select_target *target)
{
    bool needs_flags = has_family_code(image);
    for (enum build_system system = 0; system < (needs_flags ? 1 : BUILD_SYSTEM_COUNT); system++) {
        rebuild_add_setting(remedy, system, image, target);
        draft_end_line(remedy);
    }
    if (!needs_flags)
        return;
    buffer_add_string(remedy, "-DCMAKE_CUDA_ARCHITECTURES=OFF -DCMAKE_CUDA_FLAGS=\"");
    rebuild_add_setting(remedy, BUILD_NVCC, image, target);
    DRAFT_LINE(remedy, "\"");
}

/* A cubin or bare PTX has room for one architecture, and comes from no project's build. */
void image_advice_add_rebuild(struct draft *draft, const struct origin *origin, bool is_loose,
                              const struct image *image, const struct select_target *target)
{
    struct buffer *remedy = &draft->remedy;
    bool is_fatbin = image->format == IMAGE_FATBIN;
    unsigned sm = target->sm;
    if (origin->is_closed) {
        DRAFT_LINE(remedy, "move to a release of %s that supports sm_%u and this driver.",
                   library_closed_product(origin->path), sm);
        return;
    }
    if (origin->is_installed && is_fatbin && !is_loose)
        buffer_printf(remedy, "replace %s by a build for sm_%u, or ", origin->title, sm);
    buffer_add_string(remedy, is_fatbin ? "rebuild it" : "compile its source");
    rebuild_add_toolkits(remedy, image, target);
    struct arch_text arch = image_arch_text(CODE_SASS, rebuild_arch(image, target));
    if (!is_fatbin) {
        DRAFT_LINE(remedy, " to a cubin for %s, with nvcc or NVRTC:", arch.text);
        DRAFT_LINE(remedy, "-cubin -arch=%s", arch.text);
        DRAFT_LINE(remedy, "--gpu-architecture=%s", arch.text);
        return;
    }
    DRAFT_LINE(remedy, " with SASS for %s:", arch.text);
    add_settings(remedy, image, target);
}

/* A fatbin in the heap counts as the program's own, and NVIDIA's libraries unpack theirs there. Any
 * other package is likelier to have been handed it. */
bool image_advice_is_loose(const struct event *load)
{
    if (load->file || !load->from_heap)
        return load->file != NULL;
    const char *format = name_or(json_string(load->record, LOG_FIELD(format)), "");
    if (strcmp(format, "cubin") == 0 || strcmp(format, "ptx") == 0)
        return true;
    struct origin origin = origin_of_event(load);
    return origin.is_installed && !origin.is_closed;
}
