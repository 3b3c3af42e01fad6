#include "common/image/rebuild.h"

#include "common/base/array.h"
#include "common/cuda/cuda_version.h"

#include <sys/param.h>

/* Releases, as cuDriverGetVersion counts them. */
enum {
    OLDEST_TOOLKIT = 12000, /* That is advised, unless the driver is older. */
    LAST_OF_CUDA_11 = 11080,
    LAST_OF_CUDA_12 = 12090,
    NEWEST_TOOLKIT = INT32_MAX
};

struct toolkits {
    unsigned first, last;
};

static struct toolkits overlap(struct toolkits a, struct toolkits b)
{
    return (struct toolkits){MAX(a.first, b.first), MIN(a.last, b.last)};
}

static bool is_empty(struct toolkits toolkits)
{
    return toolkits.first > toolkits.last;
}

/* The releases that can build for `arch`, according to nvrtcGetSupportedArchs of CUDA 11.8 to 13.5.
 * An architecture that the table lacks is assumed to build with any. */
static struct toolkits toolkits_for(struct arch arch)
{
    static const struct {
        unsigned lowest_sm, highest_sm;
        struct toolkits toolkits;
    } bounds[] = {
        {0, 49, {0, 11080}},
        {50, 72, {0, 12090}},
        {86, 86, {11010, NEWEST_TOOLKIT}},
        {87, 87, {11040, NEWEST_TOOLKIT}},
        {89, 90, {11080, NEWEST_TOOLKIT}},
        {88, 88, {13000, NEWEST_TOOLKIT}},
        {100, 100, {12080, NEWEST_TOOLKIT}},
        {101, 101, {12080, 12090}},
        {103, 103, {12090, NEWEST_TOOLKIT}},
        {107, 107, {13040, NEWEST_TOOLKIT}},
        {110, 110, {13000, NEWEST_TOOLKIT}},
        {120, 120, {12080, NEWEST_TOOLKIT}},
        {121, 121, {12090, NEWEST_TOOLKIT}},
    };
    struct toolkits toolkits = {arch.suffix == 'f' ? 12090
                                : arch.suffix      ? 12000
                                                   : 0,
                                NEWEST_TOOLKIT};
    for (size_t i = 0; i < ARRAY_COUNT(bounds); i++)
        if (arch.sm >= bounds[i].lowest_sm && arch.sm <= bounds[i].highest_sm)
            toolkits = overlap(toolkits, bounds[i].toolkits);
    return toolkits;
}

unsigned rebuild_first_cuda_for(unsigned sm)
{
    return toolkits_for((struct arch){.sm = sm}).first;
}

/* A driver runs the SASS of any toolkit up to the end of its own major version. */
static struct toolkits toolkits_for_target(const struct select_target *target)
{
    unsigned driver = target->driver_version;
    struct toolkits usable = {OLDEST_TOOLKIT, NEWEST_TOOLKIT};
    if (driver / 1000 == 12)
        usable.last = LAST_OF_CUDA_12;
    else if (driver && driver < OLDEST_TOOLKIT)
        usable = (struct toolkits){driver / 1000 * 1000, driver < 11000 ? driver : LAST_OF_CUDA_11};
    return overlap(usable, toolkits_for((struct arch){.sm = target->sm}));
}

/* Whether one toolkit can build for both `arch` and the target. If none can build for the target,
 * the table cannot tell, and every architecture is kept. */
static bool can_keep(struct arch arch, const struct select_target *target)
{
    struct toolkits for_target = toolkits_for_target(target);
    return is_empty(for_target) || !is_empty(overlap(for_target, toolkits_for(arch)));
}

/* PTX for sm_90a may use instructions that plain sm_90 lacks, so its SASS keeps the suffix. */
struct arch rebuild_arch(const struct image *image, const struct select_target *target)
{
    struct select_target plain = {.sm = target->sm};
    struct selection selection = select_entry(image, &plain);
    bool runs = selection.verdict == VERDICT_PTX_JIT || selection.verdict == VERDICT_SASS;
    return runs && selection.entry->arch.suffix ? selection.entry->arch
                                                : (struct arch){.sm = target->sm};
}

bool rebuild_is_possible(const struct image *image, const struct select_target *target)
{
    return can_keep(rebuild_arch(image, target), target);
}

/* What a build must make for one architecture. */
struct product {
    struct arch arch;
    bool sass, ptx, lto;
};

/* Steps *product to the next architecture of the image or the device. It starts zeroed. */
static bool next_product(const struct image *image, struct arch device, struct product *product)
{
    uint64_t floor = image_arch_order(product->arch);
    uint64_t least = image_arch_order(device) > floor ? image_arch_order(device) : UINT64_MAX;
    *product = (struct product){.arch = device, .sass = true};
    for (size_t i = 0; i < image->entry_count; i++) {
        const struct image_entry *entry = &image->entries[i];
        uint64_t order = image_arch_order(entry->arch);
        if (entry->kind > CODE_LTO || order <= floor || order > least)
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

/* CMake's and PyTorch's lists cannot ask for LTO-IR, so they ask for SASS in its place. */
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

void rebuild_add_setting(struct buffer *out, enum build_system system, const struct image *image,
                         const struct select_target *target)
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
    struct arch device = rebuild_arch(image, target);
    for (struct product product = {0}; next_product(image, device, &product);) {
        if (!can_keep(product.arch, target))
            continue;
        buffer_add_string(out, separator);
        spellings[system].add(out, &product);
        separator = spellings[system].separator;
    }
    buffer_add_string(out, spellings[system].end);
}

static struct toolkits toolkits_for_build(const struct image *image,
                                          const struct select_target *target)
{
    struct toolkits toolkits = toolkits_for_target(target);
    struct arch device = rebuild_arch(image, target);
    for (struct product product = {0}; next_product(image, device, &product);)
        if (can_keep(product.arch, target))
            toolkits = overlap(toolkits, toolkits_for(product.arch));
    return toolkits;
}

static void add_span(struct buffer *out, struct toolkits toolkits)
{
    buffer_printf(out, " under CUDA %s", cuda_version_text(toolkits.first).text);
    if (toolkits.last == NEWEST_TOOLKIT)
        buffer_add_string(out, " or later");
    else if (toolkits.last != toolkits.first)
        buffer_printf(out, " to %s", cuda_version_text(toolkits.last).text);
}

static bool loses_any(const struct image *image, const struct select_target *target)
{
    struct arch device = rebuild_arch(image, target);
    for (struct product product = {0}; next_product(image, device, &product);)
        if (!can_keep(product.arch, target))
            return true;
    return false;
}

static void add_losses(struct buffer *out, const struct image *image,
                       const struct select_target *target)
{
    const char *before = ", which cannot keep ";
    struct arch device = rebuild_arch(image, target);
    for (struct product product = {0}; next_product(image, device, &product);) {
        if (can_keep(product.arch, target))
            continue;
        buffer_printf(out, "%s%s", before, image_arch_text(CODE_SASS, product.arch).text);
        before = " or ";
    }
    buffer_add_string(out, ",");
}

void rebuild_add_toolkits(struct buffer *out, const struct image *image,
                          const struct select_target *target)
{
    struct image_entry added = {.kind = CODE_SASS, .arch = rebuild_arch(image, target)};
    struct image alone = {.format = IMAGE_FATBIN, .entries = &added, .entry_count = 1};
    if (image->format != IMAGE_FATBIN) /* A bare image has no other architectures to keep. */
        image = &alone;
    struct toolkits toolkits = toolkits_for_build(image, target);
    if (is_empty(toolkits))
        return;
    bool loses = loses_any(image, target);
    if (loses || toolkits.first != OLDEST_TOOLKIT || toolkits.last != NEWEST_TOOLKIT)
        add_span(out, toolkits);
    if (loses)
        add_losses(out, image, target);
}
