#include "common/image/driver_age.h"

#include "common/base/elf_file.h"
#include "common/image/rebuild.h"

#include <sys/param.h>

enum {
    CUDA_12 = 12000,
    CUDA_13 = 13000,
    FIRST_ZSTD_DRIVER = 12040,
    FIRST_BLACKWELL_DRIVER = 12080,
    FIRST_BLACKWELL_SM = 100,
    NOTE_TOOLKIT_OFFSET = 28 /* In .note.nv.cuinfo. */
};

/* The toolkit that made a cubin, such as 126 for 12.6; 0 if it does not tell. Layout 8 came with
 * CUDA 12.8, and its note with 13.0. Layout 7 has the toolkit in e_version. */
static uint64_t toolkit_of_cubin(struct view cubin)
{
    struct elf_file file;
    Elf64_Shdr section;
    struct view note;
    if (!elf_file_in_memory(&file, cubin))
        return 0;
    if (file.header.e_ident[EI_ABIVERSION] == 7)
        return file.header.e_version < 130 ? file.header.e_version : 0;
    if (elf_file_find_name(&file, ".note.nv.cuinfo", &section) &&
        elf_file_content(&file, &section, &note))
        return view_integer(note, NOTE_TOOLKIT_OFFSET, 2);
    return 128;
}

/* A driver loads the cubins of every toolkit of its own major version. The entry's header spares
 * most from being unpacked: CUDA 12 writes layout 7 before Blackwell, and CUDA 13 never does. */
static unsigned driver_for_sass(const struct image_entry *entry, unsigned driver_version)
{
    if (entry->cubin_layout == 7 && driver_version >= CUDA_12)
        return 0;
    if (entry->cubin_layout == 8 && entry->arch.sm < FIRST_BLACKWELL_SM)
        return CUDA_13;
    struct buffer cubin = {0};
    uint64_t toolkit = image_unpack(entry, &cubin) ? 0 : toolkit_of_cubin(buffer_view(&cubin));
    buffer_release(&cubin);
    return MAX((unsigned)(toolkit / 10 * 1000),
               entry->arch.sm >= FIRST_BLACKWELL_SM ? FIRST_BLACKWELL_DRIVER : 0U);
}

unsigned driver_age_needed(const struct image_entry *entry, unsigned driver_version)
{
    if (!driver_version || driver_version >= CUDA_13)
        return 0;
    unsigned needed = entry->kind == CODE_SASS ? driver_for_sass(entry, driver_version) : 0;
    if (entry->packing == PACKING_ZSTD)
        needed = MAX(needed, FIRST_ZSTD_DRIVER);
    return needed > driver_version ? needed : 0;
}

unsigned driver_age_needed_by_gpu(const struct select_target *target)
{
    unsigned needed = rebuild_first_cuda_for(target->sm);
    return target->driver_version && needed > target->driver_version ? needed : 0;
}

static bool runs(struct selection selection)
{
    return selection.verdict == VERDICT_SASS || selection.verdict == VERDICT_PTX_JIT;
}

/* Whether an entry besides `chosen` would run if it were alone. */
static bool has_fallback(const struct image *image, const struct image_entry *chosen,
                         const struct select_target *target)
{
    for (size_t i = 0; i < image->entry_count; i++) {
        struct image_entry *entry = &image->entries[i];
        struct image alone = {.format = image->format, .entries = entry, .entry_count = 1};
        if (entry != chosen && runs(select_entry(&alone, target)) &&
            !driver_age_needed(entry, target->driver_version))
            return true;
    }
    return false;
}

struct selection driver_age_select(const struct image *image, const struct select_target *target)
{
    if (driver_age_needed_by_gpu(target))
        return (struct selection){.verdict = VERDICT_NO_BINARY, .result = LOAD_RESULT_NO_BINARY};
    struct selection selection = select_entry(image, target);
    if (!runs(selection) || !driver_age_needed(selection.entry, target->driver_version))
        return selection;
    if (has_fallback(image, selection.entry, target))
        return (struct selection){.verdict = VERDICT_UNKNOWN, .doubt = DOUBT_FALLBACK};
    selection.verdict = VERDICT_NO_BINARY;
    selection.result = LOAD_RESULT_INVALID_IMAGE;
    return selection;
}
