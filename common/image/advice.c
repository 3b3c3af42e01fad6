#include "common/image/advice.h"

#include "common/base/array.h"

/* The Linux driver branch that came with each release, from the toolkit's release notes. */
static const struct {
    unsigned cuda_version, branch;
} releases[] = {
    {10000, 410}, {10010, 418}, {10020, 440}, {11000, 450}, {11010, 455}, {11020, 460},
    {11030, 465}, {11040, 470}, {11050, 495}, {11060, 510}, {11070, 515}, {11080, 520},
    {12000, 525}, {12010, 530}, {12020, 535}, {12030, 545}, {12040, 550}, {12050, 555},
    {12060, 560}, {12070, 565}, {12080, 570}, {12090, 575}, {13000, 580}, {13010, 590},
    {13020, 595}, {13030, 610},
};

static const char *arch_fault(const struct image_entry *entry, unsigned sm)
{
    if (entry->arch.sm > sm)
        return "for a newer GPU";
    if (entry->arch.suffix == 'a')
        return "for that exact architecture only";
    if (entry->arch.suffix == 'f')
        return "for that family only";
    return "for another major architecture";
}

const char *advice_entry_fault(const struct image_entry *entry, const struct select_target *target)
{
    if (entry->kind == CODE_LTO)
        return "LTO-IR, which only a linker can use";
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

static uint64_t order_of(struct arch arch)
{
    return ((uint64_t)arch.sm << 8 | (uint8_t)arch.suffix) + 1;
}

/* The first entry of the next distinct architecture and kind, or NULL. `previous` starts as NULL.
 */
static const struct image_entry *next_distinct(const struct image *image,
                                               const struct image_entry *previous)
{
    uint64_t floor = previous ? order_of(previous->arch) << 8 | previous->kind : 0;
    uint64_t least = UINT64_MAX;
    const struct image_entry *next = NULL;
    for (size_t i = 0; i < image->entry_count; i++) {
        uint64_t order = order_of(image->entries[i].arch) << 8 | image->entries[i].kind;
        if (order > floor && order < least) {
            least = order;
            next = &image->entries[i];
        }
    }
    return next;
}

static void add_entry(struct buffer *out, const char *before, const struct image_entry *entry)
{
    buffer_printf(out, "%s%s", before, image_arch_text(entry->kind, entry->arch).text);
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
        const char *fault = advice_entry_fault(entry, target);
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

/* What a build must make for one architecture. */
struct product {
    struct arch arch;
    bool sass, ptx, lto;
};

/* Steps *product to the next architecture of the image or the device. It starts zeroed. */
static bool next_product(const struct image *image, unsigned sm, struct product *product)
{
    uint64_t floor = order_of(product->arch);
    struct arch device = {.sm = sm};
    uint64_t least = order_of(device) > floor ? order_of(device) : UINT64_MAX;
    *product = (struct product){.arch = device, .sass = true};
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        uint64_t order = order_of(entry->arch);
        if (entry->kind == CODE_OTHER || order <= floor || order > least)
            continue;
        if (order < least)
            *product = (struct product){.arch = entry->arch};
        least = order;
        product->sass |= entry->kind == CODE_SASS;
        product->ptx |= entry->kind == CODE_PTX;
        product->lto |= entry->kind == CODE_LTO;
    }
    return least != UINT64_MAX;
}

static void add_gencodes(struct buffer *out, const struct product *product)
{
    const bool wanted[] = {
        [CODE_SASS] = product->sass, [CODE_PTX] = product->ptx, [CODE_LTO] = product->lto};
    const char *separator = "";
    for (enum code_kind kind = 0; kind < ARRAY_COUNT(wanted); kind++) {
        if (!wanted[kind])
            continue;
        buffer_printf(out, "%s-gencode arch=%s,code=%s", separator,
                      image_arch_text(CODE_PTX, product->arch).text,
                      image_arch_text(kind, product->arch).text);
        separator = " ";
    }
}

/* In the two lists, LTO-IR stands for the SASS that is linked from it. */
static void add_cmake_item(struct buffer *out, const struct product *product)
{
    buffer_printf(out, "%u%.1s", product->arch.sm, &product->arch.suffix);
    if (!product->ptx)
        buffer_add_string(out, "-real");
    else if (!product->sass && !product->lto)
        buffer_add_string(out, "-virtual");
}

static void add_torch_item(struct buffer *out, const struct product *product)
{
    buffer_printf(out, "%u.%u%.1s%s", product->arch.sm / 10, product->arch.sm % 10,
                  &product->arch.suffix, product->ptx ? "+PTX" : "");
}

void advice_add_build_setting(struct buffer *out, enum build_system system,
                              const struct image *image, unsigned sm)
{
    static const struct {
        const char *start, *separator, *end;
        void (*add)(struct buffer *, const struct product *);
    } spellings[BUILD_SYSTEM_COUNT] = {
        [BUILD_NVCC] = {"", " ", "", add_gencodes},
        [BUILD_CMAKE] = {"-DCMAKE_CUDA_ARCHITECTURES=\"", ";", "\"", add_cmake_item},
        [BUILD_TORCH] = {"TORCH_CUDA_ARCH_LIST=\"", ";", "\"", add_torch_item},
    };
    buffer_add_string(out, spellings[system].start);
    const char *separator = "";
    for (struct product product = {0}; next_product(image, sm, &product);) {
        buffer_add_string(out, separator);
        spellings[system].add(out, &product);
        separator = spellings[system].separator;
    }
    buffer_add_string(out, spellings[system].end);
}

unsigned advice_toolkit_of_isa(struct isa_version isa)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++) {
        struct isa_version newest = select_newest_isa(releases[i].cuda_version);
        if (newest.major == isa.major && newest.minor == isa.minor)
            return releases[i].cuda_version;
    }
    /* Later releases are taken to go on counting in step. */
    bool is_later = isa.major >= 9 && isa.major < 100 && isa.minor < 100;
    return is_later ? (isa.major + 4) * 1000 + isa.minor * 10 : 0;
}

unsigned advice_toolkit_of_branch(unsigned branch)
{
    unsigned version = 0;
    for (size_t i = 0; i < ARRAY_COUNT(releases) && releases[i].branch <= branch; i++)
        version = releases[i].cuda_version;
    return version;
}

static void add_cuda_version(struct buffer *out, unsigned version)
{
    buffer_printf(out, "CUDA %u.%u", version / 1000, version % 1000 / 10);
}

void advice_add_driver_for(struct buffer *out, unsigned cuda_version)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++) {
        if (releases[i].cuda_version == cuda_version) {
            buffer_printf(out, "a driver of branch %u or later", releases[i].branch);
            return;
        }
    }
    buffer_add_string(out, cuda_version ? "a driver for " : "a newer driver");
    if (cuda_version)
        add_cuda_version(out, cuda_version);
}

/* The newest among the PTX entries that suit the GPU and are past the driver; 0.0 if there is none,
 * and the versions do not explain an error 222. */
static struct isa_version needed_isa(const struct image *image, const struct select_target *target)
{
    struct isa_version isa = {0};
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        bool is_newer = entry->isa_major > isa.major ||
                        (entry->isa_major == isa.major && entry->isa_minor > isa.minor);
        bool suits = image->format == IMAGE_PTX ||
                     !advice_entry_fault(entry, &(struct select_target){.sm = target->sm});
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
    if (!advice_toolkit_of_isa(isa)) {
        buffer_add_string(out, reason_cause(REASON_PTX_TOO_NEW));
        return;
    }
    struct isa_version newest = select_newest_isa(target->driver_version);
    buffer_printf(out, "its PTX %u.%u comes from ", isa.major, isa.minor);
    add_cuda_version(out, advice_toolkit_of_isa(isa));
    buffer_add_string(out, ", and the driver stops at ");
    add_cuda_version(out, target->driver_version);
    buffer_printf(out, " (PTX %u.%u)", newest.major, newest.minor);
}

static bool has_fault(const struct image *image, const struct select_target *target)
{
    for (size_t i = 0; i < image->entry_count; i++)
        if (advice_entry_fault(&image->entries[i], target))
            return true;
    return false;
}

void advice_add_cause(struct buffer *out, const struct image *image,
                      const struct select_target *target, int result)
{
    bool is_bare_mismatch = result == LOAD_RESULT_INVALID_PTX && image->format == IMAGE_PTX;
    if (result == LOAD_RESULT_PTX_TOO_NEW) {
        add_version_gap(out, image, target);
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
    return target->sm && select_entry(image, &plain).verdict != VERDICT_SASS;
}

static void add_rebuild(struct buffer *out, const char *before, const struct image *image,
                        const struct select_target *target)
{
    if (!advice_rebuild_helps(image, target))
        return;
    buffer_printf(out, "%srebuild it with ", before);
    if (image->format == IMAGE_FATBIN)
        advice_add_build_setting(out, BUILD_NVCC, image, target->sm);
    else /* It has room for one architecture. */
        buffer_printf(out, "-cubin -arch=sm_%u", target->sm);
}

/* A driver loads the cubins of later toolkits only within its major version. */
static void add_rescue(struct buffer *out, const struct image *image,
                       const struct select_target *target)
{
    unsigned toolkit = advice_toolkit_of_isa(needed_isa(image, target));
    if (toolkit && toolkit / 1000 == target->driver_version / 1000)
        buffer_printf(out, ", or set JITLENS_PTXAS to the ptxas of CUDA %u.%u", toolkit / 1000,
                      toolkit % 1000 / 10);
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
        advice_add_driver_for(out, advice_toolkit_of_isa(needed_isa(image, target)));
        add_rescue(out, image, target);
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
