#include "tools/report/logged_image.h"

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
                                .arch = arch_from_name(json_string_in(item, "arch"))};
    for (enum code_kind kind = 0; kind < CODE_OTHER; kind++)
        if (text_is_word(view_of_string(json_string_in(item, "kind")), image_kind_name(kind)))
            entry.kind = kind;
    struct view isa = view_of_string(json_string_in(item, "isa"));
    entry.isa_major = next_number(&isa);
    entry.isa_minor = next_number(&isa);
    return entry;
}

/* Adds the entries of one container, which start at `item`. Gives the next container's first. */
static const cJSON *read_container(struct image *image, const cJSON *item, struct reading *reading)
{
    uint64_t input = json_u64(json_item_in(item, "input"));
    for (; item && json_u64(json_item_in(item, "input")) == input; item = item->next) {
        if (image->entry_count == IMAGE_MAX_ENTRIES)
            continue;
        struct image_entry *entry = ARRAY_PUSH(image->entries, image->entry_count);
        if (entry)
            *entry = entry_from_json(item);
        reading->out_of_memory |= !entry;
    }
    return item;
}

static struct image gravest_container(const cJSON *item, const struct select_target *target,
                                      struct reading *reading)
{
    struct image gravest = {.format = IMAGE_FATBIN};
    while (item) {
        struct image image = {.format = IMAGE_FATBIN};
        item = read_container(&image, item, reading);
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

struct image logged_image(struct process_log *log, const struct event *load,
                          struct reading *reading)
{
    struct select_target target = logged_target(log, reading_text(reading, load->device));
    const cJSON *record = process_log_record(log, load, reading);
    struct image image = gravest_container(json_first_in(record, "entries"), &target, reading);
    struct view format = view_of_string(json_string_in(record, "format"));
    for (enum image_format known = IMAGE_CUBIN; image.entry_count && known <= IMAGE_PTX; known++)
        if (text_is_word(format, image_format_name(known)))
            image.format = known;
    return image;
}

struct select_target logged_target(const struct process_log *log, const char *device)
{
    return (struct select_target){
        .sm = arch_from_name(device).sm,
        .driver_version = (unsigned)log->driver_version,
        .force_jit = log->forces_jit,
        .disable_jit = log->forbids_jit,
    };
}
