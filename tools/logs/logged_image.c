/* Reconstructs a load's image and GPU from the log, in the form that common/image takes. */
#include "tools/logs/process_log.h"

#include "common/base/array.h"
#include "common/base/text.h"

static struct arch arch_from_name(const char *name)
{
    struct arch arch = {0};
    const char *separator = name ? strchr(name, '_') : NULL;
    if (separator)
        image_parse_arch(view_of_string(separator + 1), &arch);
    return arch;
}

static unsigned next_number(struct view *rest)
{
    struct view digits;
    uint64_t number;
    bool found = text_next_field(rest, '.', &digits) && text_parse_u64(digits, &number);
    return found && number < 1000 ? (unsigned)number : 0;
}

static struct image_entry entry_from_json(const cJSON *item)
{
    struct image_entry entry = {.kind = CODE_OTHER,
                                .arch = arch_from_name(json_string(item, LOG_FIELD(arch)))};
    for (enum code_kind kind = 0; kind < CODE_OTHER; kind++)
        if (text_is_word(view_of_string(json_string(item, LOG_FIELD(kind))), image_kind_name(kind)))
            entry.kind = kind;
    entry.cubin_layout = (unsigned)json_u64(item, LOG_FIELD(layout));
    if (json_is_true(item, LOG_FIELD(zstd)))
        entry.packing = PACKING_ZSTD;
    struct view isa = view_of_string(json_string(item, LOG_FIELD(isa)));
    entry.isa_major = next_number(&isa);
    entry.isa_minor = next_number(&isa);
    return entry;
}

/* Adds the entries of one container, which start at `item`. Gives the next container's first. */
static const cJSON *read_container(struct image *image, const cJSON *item)
{
    uint64_t input = json_u64(item, LOG_FIELD(input));
    for (; item && json_u64(item, LOG_FIELD(input)) == input; item = item->next)
        if (image->entry_count < IMAGE_MAX_ENTRIES)
            *ARRAY_PUSH(image->entries, image->entry_count) = entry_from_json(item);
    return item;
}

static struct image gravest_container(const cJSON *item, const struct select_target *target)
{
    struct image gravest = {.format = IMAGE_FATBIN};
    while (item) {
        struct image image = {.format = IMAGE_FATBIN};
        item = read_container(&image, item);
        if (!gravest.entry_count || verdict_is_graver(select_entry(&image, target).verdict,
                                                      select_entry(&gravest, target).verdict)) {
            image_release(&gravest);
            gravest = image;
        } else {
            image_release(&image);
        }
    }
    return gravest;
}

struct image logged_image(const struct process_log *log, const struct event *load)
{
    struct select_target target = logged_target(log, load->device);
    const cJSON *record = load->record;
    struct image image = gravest_container(json_first(record, LOG_FIELD(entries)), &target);
    struct view format = view_of_string(json_string(record, LOG_FIELD(format)));
    for (enum image_format known = IMAGE_CUBIN; image.entry_count && known <= IMAGE_PTX; known++)
        if (text_is_word(format, image_format_name(known)))
            image.format = known;
    return image;
}

struct select_target logged_target(const struct process_log *log, const char *device)
{
    return (struct select_target){
        .sm = arch_from_name(device).sm,
        .driver_version = log->driver_version,
        .force_jit = log->forces_jit,
        .disable_jit = log->forbids_jit,
    };
}
