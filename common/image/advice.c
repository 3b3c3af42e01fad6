#include "common/image/advice.h"

#include "common/base/array.h"
#include "common/cuda/cuda_version.h"
#include "common/image/driver_age.h"
#include "common/image/rebuild.h"

/* The Linux driver branch that came with each release, from the toolkit's release notes. */
static const struct {
    unsigned cuda_version, branch;
} releases[] = {
    {10000, 410}, {10010, 418}, {10020, 440}, {11000, 450}, {11010, 455}, {11020, 460},
    {11030, 465}, {11040, 470}, {11050, 495}, {11060, 510}, {11070, 515}, {11080, 520},
    {12000, 525}, {12010, 530}, {12020, 535}, {12030, 545}, {12040, 550}, {12050, 555},
    {12060, 560}, {12070, 565}, {12080, 570}, {12090, 575}, {13000, 580}, {13010, 590},
    {13020, 595}, {13030, 610}, {13040, 615},
};

enum {
    BRANCH_WIDTH = 5,        /* Windows numbers the drivers of branch 550 from 551 to 553. */
    DRIVER_ONLY_CUDA = 12070 /* No toolkit of this version was released. */
};

static const char *arch_fault(const struct image_entry *entry, unsigned sm)
{
    if (entry->arch.sm > sm)
        return "for a newer GPU";
    if (entry->arch.suffix == 'a')
        return "for that exact architecture only";
    if (entry->arch.suffix == 'f')
        return "for that family only";
    if (entry->arch.sm / 10 == sm / 10)
        return "for a Jetson or DRIVE GPU only";
    return "for another major architecture";
}

/* Why the driver cannot use `entry`, such as "for a newer GPU"; NULL if it can. */
static const char *entry_fault(const struct image_entry *entry, const struct select_target *target)
{
    if (entry->kind == CODE_LTO)
        return "LTO-IR, which only a linker can use";
    if (entry->kind == CODE_TILE)
        return "Tile IR, which jitlens does not judge";
    if (entry->kind == CODE_OTHER)
        return "of a kind that jitlens does not know";
    struct image_entry copy = *entry;
    struct image alone = {.format = IMAGE_FATBIN, .entries = &copy, .entry_count = 1};
    struct select_target unforced = *target;
    unforced.force_jit = false;
    switch (select_entry(&alone, &unforced).result) {
    case LOAD_RESULT_NO_BINARY:
        return arch_fault(entry, target->sm);
    case LOAD_RESULT_PTX_TOO_NEW:
        return "PTX too new for the driver";
    case LOAD_RESULT_JIT_DISABLED:
        return "PTX, and JIT is switched off";
    default:
        return entry->kind == CODE_SASS && target->force_jit ? "ignored, as JIT is forced" : NULL;
    }
}

/* Iterates over one entry of each distinct architecture and kind, in ascending order. `previous` is
 * NULL at the start, and the result is NULL at the end. */
static const struct image_entry *next_distinct(const struct image *image,
                                               const struct image_entry *previous)
{
    uint64_t floor = previous ? image_arch_order(previous->arch) << 8 | previous->kind : 0;
    uint64_t least = UINT64_MAX;
    const struct image_entry *next = NULL;
    for (size_t i = 0; i < image->entry_count; i++) {
        uint64_t order = image_arch_order(image->entries[i].arch) << 8 | image->entries[i].kind;
        if (order > floor && order < least) {
            least = order;
            next = &image->entries[i];
        }
    }
    return next;
}

static void add_entry(struct buffer *out, const char *before, const struct image_entry *entry)
{
    buffer_printf(out, "%s%s", before, image_entry_text(entry).text);
}

void advice_add_holdings(struct buffer *out, const struct image *image)
{
    if (!image->entry_count)
        buffer_add_string(out, "nothing");
    const char *separator = "";
    for (const struct image_entry *entry = NULL; (entry = next_distinct(image, entry));) {
        add_entry(out, separator, entry);
        separator = ", ";
    }
}

void advice_add_faults(struct buffer *out, const struct image *image,
                       const struct select_target *target)
{
    const char *open_fault = NULL;
    for (const struct image_entry *entry = NULL; (entry = next_distinct(image, entry));) {
        const char *fault = entry_fault(entry, target);
        if (!fault)
            continue;
        if (open_fault && strcmp(fault, open_fault) != 0)
            buffer_printf(out, ": %s; ", open_fault);
        else if (open_fault)
            buffer_add_string(out, ", ");
        add_entry(out, "", entry);
        open_fault = fault;
    }
    if (open_fault)
        buffer_printf(out, ": %s", open_fault);
}

/* The first CUDA release that has this PTX version, such as 13000; 0 if there is none. */
static unsigned toolkit_of_isa(struct isa_version isa)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++) {
        struct isa_version newest = select_newest_isa(releases[i].cuda_version);
        if (newest.major == isa.major && newest.minor == isa.minor)
            return releases[i + (releases[i].cuda_version == DRIVER_ONLY_CUDA)].cuda_version;
    }
    /* For releases after the table, assume that CUDA N.M goes on bringing PTX (N-4).M. */
    bool is_later = isa.major >= 9 && isa.major < 100 && isa.minor < 100;
    return is_later ? (isa.major + 4) * 1000 + isa.minor * 10 : 0;
}

unsigned advice_toolkit_of_branch(unsigned branch)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++)
        if (branch - releases[i].branch < BRANCH_WIDTH)
            return releases[i].cuda_version;
    return 0;
}

/* "a driver of branch 580 or later", or "a driver for CUDA 13.9" where the branch is not known. */
static void add_driver_for(struct buffer *out, unsigned cuda_version)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++) {
        if (releases[i].cuda_version == cuda_version) {
            buffer_printf(out, "a driver of branch %u or later", releases[i].branch);
            return;
        }
    }
    if (cuda_version)
        buffer_printf(out, "a driver for CUDA %s", cuda_version_text(cuda_version).text);
    else
        buffer_add_string(out, "a newer driver");
}

/* The highest PTX version among the entries that suit the GPU but are too new for the driver. 0.0
 * if there is none, in which case the versions do not explain an error 222. */
static struct isa_version needed_isa(const struct image *image, const struct select_target *target)
{
    struct isa_version isa = {0};
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        bool is_newer = entry->isa_major > isa.major ||
                        (entry->isa_major == isa.major && entry->isa_minor > isa.minor);
        bool suits = image->format == IMAGE_PTX ||
                     !entry_fault(entry, &(struct select_target){.sm = target->sm});
        if (entry->kind == CODE_PTX && suits && is_newer &&
            select_isa_is_too_new(entry, target->driver_version))
            isa = (struct isa_version){entry->isa_major, entry->isa_minor};
    }
    return isa;
}

static void add_version_gap(struct buffer *out, const struct image *image,
                            const struct select_target *target)
{
    struct isa_version isa = needed_isa(image, target);
    if (!toolkit_of_isa(isa)) {
        buffer_add_string(out, reason_cause(REASON_PTX_TOO_NEW));
        return;
    }
    struct isa_version newest = select_newest_isa(target->driver_version);
    buffer_printf(out, "its PTX %u.%u comes from CUDA %s", isa.major, isa.minor,
                  cuda_version_text(toolkit_of_isa(isa)).text);
    buffer_printf(out, ", and the driver stops at CUDA %s (PTX %u.%u)",
                  cuda_version_text(target->driver_version).text, newest.major, newest.minor);
}

static bool has_fault(const struct image *image, const struct select_target *target)
{
    for (size_t i = 0; i < image->entry_count; i++)
        if (entry_fault(&image->entries[i], target))
            return true;
    return false;
}

/* The CUDA version that the driver needs to load its choice; 0 if age is no obstacle. */
static unsigned driver_needed(const struct image *image, const struct select_target *target)
{
    const struct image_entry *chosen = select_entry(image, target).entry;
    return chosen ? driver_age_needed(chosen, target->driver_version) : 0;
}

void advice_add_doubt(struct buffer *out, enum doubt doubt)
{
    static const char *const causes[DOUBT_COUNT] = {
        [DOUBT_NONE] = "it has no entries",
        [DOUBT_TEGRA] = "its SASS is for another GPU of the same generation, and NVIDIA does not "
                        "promise that this works where either is a Jetson or other Tegra",
        [DOUBT_RENAMED] = "its code is for sm_101, which CUDA 13 renamed sm_110, and NVIDIA's "
                          "tools disagree on whether the two are one",
        [DOUBT_JOINT] =
            "it was packed by nvcc -concat, which a driver before CUDA 13.5 may not read",
        [DOUBT_PREFERRED_PTX] = "CU_PREFER_PTX may make the driver pass over its SASS",
        [DOUBT_TILE] = "the driver may compile its Tile IR, which jitlens does not judge",
        [DOUBT_UNKNOWN_KIND] = "it has an entry of a kind that jitlens does not know",
        [DOUBT_FALLBACK] = "its best entry is too new for the driver, which may or may not go on "
                           "to an older one",
        [DOUBT_AMD_GENERIC] = "it is not known whether HIP runs its generic code on this processor",
        [DOUBT_AMD_SRAMECC] = "it depends on the GPU's SRAM ECC; add :sramecc+ or :sramecc- to "
                              "--arch, as rocminfo shows it",
    };
    buffer_add_string(out, causes[doubt]);
}

void advice_add_gpu_too_new(struct buffer *cause, struct buffer *fix,
                            const struct select_target *target)
{
    unsigned needed = driver_age_needed_by_gpu(target);
    buffer_printf(cause, "sm_%u needs a driver for CUDA %s", target->sm,
                  cuda_version_text(needed).text);
    buffer_printf(cause, ", and the driver stops at CUDA %s",
                  cuda_version_text(target->driver_version).text);
    buffer_add_string(fix, "install ");
    add_driver_for(fix, needed);
}

void advice_add_cause(struct buffer *out, const struct image *image,
                      const struct select_target *target, int result)
{
    bool is_bare_mismatch = result == LOAD_RESULT_INVALID_PTX && image->format == IMAGE_PTX;
    if (result == LOAD_RESULT_PTX_TOO_NEW) {
        add_version_gap(out, image, target);
    } else if (result == LOAD_RESULT_INVALID_IMAGE && driver_needed(image, target)) {
        buffer_printf(out, "its code needs a driver for CUDA %s",
                      cuda_version_text(driver_needed(image, target)).text);
        buffer_printf(out, ", and the driver stops at CUDA %s",
                      cuda_version_text(target->driver_version).text);
    } else if ((result == LOAD_RESULT_NO_BINARY || is_bare_mismatch) && target->sm &&
               has_fault(image, target)) {
        buffer_printf(out, "it has no usable code for sm_%u (", target->sm);
        advice_add_faults(out, image, target);
        buffer_add_string(out, ")");
    } else {
        struct driver_answer answer = {.result = result, .is_final = true};
        buffer_add_string(out, reason_cause(verdict_settle(VERDICT_UNKNOWN, answer).failure));
    }
}

bool advice_rebuild_helps(const struct image *image, const struct select_target *target)
{
    struct select_target plain = {.sm = target->sm};
    return target->sm && rebuild_is_possible(image, target) &&
           (select_entry(image, &plain).verdict != VERDICT_SASS || driver_needed(image, target));
}

static void add_rebuild(struct buffer *out, const char *before, const struct image *image,
                        const struct select_target *target)
{
    if (!advice_rebuild_helps(image, target))
        return;
    buffer_printf(out, "%srebuild it", before);
    rebuild_add_toolkits(out, image, target);
    buffer_add_string(out, " with ");
    if (image->format == IMAGE_FATBIN)
        rebuild_add_setting(out, BUILD_NVCC, image, target);
    else /* A bare cubin or PTX holds only one architecture. */
        buffer_printf(out, "-cubin -arch=%s",
                      image_arch_text(CODE_SASS, rebuild_arch(image, target)).text);
}

/* A newer ptxas helps only if it is of the driver's major version: the driver rejects the cubins of
 * a later one. */
static void add_rescue(struct buffer *out, const struct image *image,
                       const struct select_target *target)
{
    unsigned toolkit = toolkit_of_isa(needed_isa(image, target));
    if (toolkit && toolkit / 1000 == target->driver_version / 1000)
        buffer_printf(out, ", or set JITLENS_PTXAS to the ptxas of CUDA %s",
                      cuda_version_text(toolkit).text);
}

/* The compiler rejected PTX that suits the GPU, and there is no SASS to run in its place. */
static bool has_faulty_ptx(const struct image *image, const struct select_target *target,
                           int result)
{
    return result == LOAD_RESULT_INVALID_PTX && advice_rebuild_helps(image, target) &&
           select_entry(image, target).verdict == VERDICT_PTX_JIT;
}

const char *advice_add_remedy(struct buffer *out, const struct image *image,
                              const struct select_target *target, int result)
{
    if (has_faulty_ptx(image, target, result)) {
        buffer_printf(out,
                      "mend the PTX: ptxas -arch=sm_%u names its fault, and jitlens extract takes "
                      "it out of a library",
                      target->sm);
        return NULL;
    }
    if (target->force_jit && image->format == IMAGE_FATBIN) {
        buffer_add_string(out, "unset CUDA_FORCE_PTX_JIT and CUDA_FORCE_JIT");
        return ", and ";
    }
    if (result == LOAD_RESULT_PTX_TOO_NEW) {
        buffer_add_string(out, "install ");
        add_driver_for(out, toolkit_of_isa(needed_isa(image, target)));
        add_rescue(out, image, target);
    } else if (result == LOAD_RESULT_INVALID_IMAGE && driver_needed(image, target)) {
        buffer_add_string(out, "install ");
        add_driver_for(out, driver_needed(image, target));
    } else if (result == LOAD_RESULT_JIT_DISABLED) {
        buffer_add_string(out, "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT");
    } else if (result == LOAD_RESULT_COMPILER_NOT_FOUND) {
        buffer_add_string(out, "install the driver's libnvidia-ptxjitcompiler");
    } else {
        return "";
    }
    return ", or ";
}

void advice_add_fix(struct buffer *out, const struct image *image,
                    const struct select_target *target, int result)
{
    const char *joint = advice_add_remedy(out, image, target, result);
    if (joint)
        add_rebuild(out, joint, image, target);
}
