/* docs/images.md says which of these rules were measured and which follow NVIDIA's manuals. */
#include "common/image/select.h"

#include "common/base/array.h"

#include <limits.h>

struct isa_version select_newest_isa(unsigned driver_version)
{
    /* Since CUDA 11.0 and PTX 7.0 both have counted in step, but for these releases. */
    static const struct {
        unsigned major, minor;
        struct isa_version isa;
    } exceptions[] = {
        {10, 0, {6, 3}}, {10, 1, {6, 4}}, {10, 2, {6, 5}}, {12, 6, {8, 5}},
        {12, 7, {8, 6}}, {12, 8, {8, 7}}, {12, 9, {8, 8}},
    };
    unsigned major = driver_version / 1000;
    unsigned minor = driver_version % 1000 / 10;
    if (driver_version == 0)
        return (struct isa_version){UINT_MAX, UINT_MAX};
    if (major < 10) /* An upper bound: that of CUDA 9.2. */
        return (struct isa_version){6, 2};
    for (size_t i = 0; i < ARRAY_COUNT(exceptions); i++) {
        if (exceptions[i].major == major && exceptions[i].minor == minor)
            return exceptions[i].isa;
    }
    return (struct isa_version){major - 4, minor};
}

bool select_isa_is_too_new(const struct image_entry *ptx, unsigned driver_version)
{
    struct isa_version newest = select_newest_isa(driver_version);
    return ptx->isa_major > newest.major ||
           (ptx->isa_major == newest.major && ptx->isa_minor > newest.minor);
}

/* sm_101 stands apart from the other 10.x devices: CUDA 13 renamed it sm_110. */
static unsigned family_of(unsigned sm)
{
    return sm == 101 ? 11 : sm / 10;
}

static bool suits_device(const struct image_entry *entry, unsigned sm)
{
    struct arch arch = entry->arch;
    if (arch.sm > sm)
        return false;
    if (arch.suffix == 'a')
        return arch.sm == sm;
    if (arch.suffix == 'f' && family_of(arch.sm) != family_of(sm))
        return false;
    return entry->kind == CODE_PTX || arch.sm / 10 == sm / 10;
}

/* The nearest architecture ranks highest, and within it the most specific code. */
static uint64_t rank_of(struct arch arch)
{
    unsigned specificity = arch.suffix == 'a' ? 2 : arch.suffix == 'f' ? 1 : 0;
    return (uint64_t)arch.sm * 3 + specificity;
}

static bool displaces(const struct image_entry *later, const struct image_entry *best, unsigned sm)
{
    if (rank_of(later->arch) != rank_of(best->arch))
        return rank_of(later->arch) > rank_of(best->arch);
    return later->kind == CODE_PTX && later->arch.sm == sm && later->arch.suffix != 'a';
}

static const struct image_entry *best_of_kind(const struct image *image, enum code_kind kind,
                                              unsigned sm)
{
    const struct image_entry *best = NULL;
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        if (entry->kind == kind && suits_device(entry, sm) && (!best || displaces(entry, best, sm)))
            best = entry;
    }
    return best;
}

static bool has_unknown_candidate(const struct image *image, unsigned sm)
{
    for (size_t i = 0; i < image->entry_count; i++) {
        if (image->entries[i].kind == CODE_OTHER && image->entries[i].arch.sm <= sm)
            return true;
    }
    return false;
}

static struct selection compile_outcome(const struct image_entry *ptx,
                                        const struct select_target *target)
{
    if (target->disable_jit)
        return (struct selection){VERDICT_JIT_FAILED, ptx, LOAD_RESULT_JIT_DISABLED};
    if (select_isa_is_too_new(ptx, target->driver_version))
        return (struct selection){VERDICT_JIT_FAILED, ptx, LOAD_RESULT_PTX_TOO_NEW};
    if (!suits_device(ptx, target->sm))
        return (struct selection){VERDICT_JIT_FAILED, ptx, LOAD_RESULT_INVALID_PTX};
    return (struct selection){VERDICT_PTX_JIT, ptx, LOAD_RESULT_SUCCESS};
}

struct selection select_entry(const struct image *image, const struct select_target *target)
{
    if (image->format == IMAGE_PTX)
        return compile_outcome(&image->entries[0], target);

    if (image->format == IMAGE_CUBIN || !target->force_jit) {
        const struct image_entry *sass = best_of_kind(image, CODE_SASS, target->sm);
        if (sass)
            return (struct selection){VERDICT_SASS, sass, LOAD_RESULT_SUCCESS};
    }
    if (image->entry_count == 0 || has_unknown_candidate(image, target->sm))
        return (struct selection){VERDICT_UNKNOWN, NULL, LOAD_RESULT_SUCCESS};
    const struct image_entry *ptx = best_of_kind(image, CODE_PTX, target->sm);
    if (ptx)
        return compile_outcome(ptx, target);
    return (struct selection){VERDICT_NO_BINARY, NULL, LOAD_RESULT_NO_BINARY};
}
