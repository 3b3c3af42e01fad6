/* docs/images.md says which of these rules were measured and which follow NVIDIA's manuals. */
#include "common/image/select.h"

#include "common/base/array.h"

#include <limits.h>

struct isa_version select_newest_isa(unsigned driver_version)
{
    /* CUDA N.M brings PTX (N-4).M, except in these releases. */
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

enum {
    OLD_THOR = 101, /* CUDA 13 renamed it. */
    THOR = 110,
    FIRST_JOINT_DRIVER = 13050
};

/* One way to read the rules. DOUBT_NONE is the plain one; each other takes that doubt's far side.
 */
struct reading {
    const struct select_target *target;
    enum doubt doubt;
};

static unsigned family_of(unsigned sm)
{
    return (sm == OLD_THOR ? THOR : sm) / 10;
}

static bool is_tegra(unsigned sm)
{
    return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || sm == OLD_THOR;
}

static struct arch arch_of(const struct image_entry *entry, struct reading reading)
{
    struct arch arch = entry->arch;
    if (reading.doubt == DOUBT_RENAMED && arch.sm == OLD_THOR && reading.target->sm == THOR)
        arch.sm = THOR;
    return arch;
}

static bool sass_suits(unsigned built_for, struct reading reading)
{
    unsigned sm = reading.target->sm;
    if (built_for == sm)
        return true;
    if (built_for / 10 != sm / 10 || built_for == OLD_THOR)
        return false;
    return reading.doubt == DOUBT_TEGRA || !(is_tegra(built_for) || is_tegra(sm));
}

static bool suits_device(const struct image_entry *entry, struct reading reading)
{
    struct arch arch = arch_of(entry, reading);
    unsigned sm = reading.target->sm;
    if (arch.sm > sm)
        return false;
    if (arch.suffix == 'a')
        return arch.sm == sm;
    if (arch.suffix == 'f' && family_of(arch.sm) != family_of(sm))
        return false;
    return entry->kind != CODE_SASS || sass_suits(arch.sm, reading);
}

static bool is_visible(const struct image_entry *entry, struct reading reading)
{
    unsigned driver = reading.target->driver_version;
    return !entry->joint_bytes || reading.doubt != DOUBT_JOINT || !driver ||
           driver >= FIRST_JOINT_DRIVER;
}

/* The nearest architecture ranks highest, and within it the most specific code. */
static uint64_t rank_of(struct arch arch)
{
    unsigned specificity = arch.suffix == 'a' ? 2 : arch.suffix == 'f' ? 1 : 0;
    return (uint64_t)arch.sm * 3 + specificity;
}

static bool displaces(const struct image_entry *later, const struct image_entry *best,
                      struct reading reading)
{
    struct arch arch = arch_of(later, reading);
    if (rank_of(arch) != rank_of(arch_of(best, reading)))
        return rank_of(arch) > rank_of(arch_of(best, reading));
    return later->kind == CODE_PTX && arch.sm == reading.target->sm && arch.suffix != 'a';
}

static const struct image_entry *best_of_kind(const struct image *image, enum code_kind kind,
                                              struct reading reading)
{
    const struct image_entry *best = NULL;
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        if (entry->kind == kind && suits_device(entry, reading) && is_visible(entry, reading) &&
            (!best || displaces(entry, best, reading)))
            best = entry;
    }
    return best;
}

/* Whether the driver might take an entry whose rules we do not know. */
static enum doubt foreign_candidate(const struct image *image, unsigned sm)
{
    for (size_t i = 0; i < image->entry_count; i++) {
        if (image->entries[i].kind == CODE_TILE)
            return DOUBT_TILE;
        if (image->entries[i].kind == CODE_OTHER && image->entries[i].arch.sm <= sm)
            return DOUBT_UNKNOWN_KIND;
    }
    return DOUBT_NONE;
}

static struct selection decided(enum verdict verdict, const struct image_entry *entry, int result)
{
    return (struct selection){verdict, entry, result, DOUBT_NONE};
}

static struct selection compile_outcome(const struct image_entry *ptx, struct reading reading)
{
    if (reading.target->disable_jit)
        return decided(VERDICT_JIT_FAILED, ptx, LOAD_RESULT_JIT_DISABLED);
    if (select_isa_is_too_new(ptx, reading.target->driver_version))
        return decided(VERDICT_JIT_FAILED, ptx, LOAD_RESULT_PTX_TOO_NEW);
    if (!suits_device(ptx, reading))
        return decided(VERDICT_JIT_FAILED, ptx, LOAD_RESULT_INVALID_PTX);
    return decided(VERDICT_PTX_JIT, ptx, LOAD_RESULT_SUCCESS);
}

static struct selection choose(const struct image *image, struct reading reading)
{
    const struct select_target *target = reading.target;
    if (image->format == IMAGE_PTX)
        return compile_outcome(&image->entries[0], reading);

    bool takes_sass = image->format == IMAGE_CUBIN || !target->force_jit;
    const struct image_entry *sass = takes_sass ? best_of_kind(image, CODE_SASS, reading) : NULL;
    const struct image_entry *ptx = best_of_kind(image, CODE_PTX, reading);
    bool prefers_ptx = reading.doubt == DOUBT_PREFERRED_PTX && target->may_prefer_ptx && ptx;
    enum doubt doubt = foreign_candidate(image, target->sm);
    bool may_take_tile = doubt == DOUBT_TILE && target->force_tile_jit;
    if (sass && (sass->arch.sm == target->sm || !prefers_ptx) && !may_take_tile)
        return decided(VERDICT_SASS, sass, LOAD_RESULT_SUCCESS);
    if (doubt || image->entry_count == 0)
        return (struct selection){.verdict = VERDICT_UNKNOWN, .doubt = doubt};
    return ptx ? compile_outcome(ptx, reading)
               : decided(VERDICT_NO_BINARY, NULL, LOAD_RESULT_NO_BINARY);
}

/* Which SASS runs matters to nobody, but which PTX is compiled decides what may be served. */
struct selection select_entry(const struct image *image, const struct select_target *target)
{
    struct selection plain = choose(image, (struct reading){target, DOUBT_NONE});
    for (enum doubt doubt = DOUBT_TEGRA; doubt <= DOUBT_PREFERRED_PTX; doubt++) {
        struct selection other = choose(image, (struct reading){target, doubt});
        if (other.verdict != plain.verdict ||
            (other.entry != plain.entry && plain.verdict != VERDICT_SASS))
            return (struct selection){.verdict = VERDICT_UNKNOWN, .doubt = doubt};
    }
    return plain;
}
