#include "tools/targets/targets.h"

#include "common/base/text.h"
#include "common/image/advice.h"
#include "tools/base/names.h"
#include "tools/cli/options.h"
#include "tools/scan/amd_target.h"
#include "tools/targets/gpu_names.h"
#include "tools/targets/gpus.h"

#include <strings.h>

enum {
    MIN_SM = 20,
    MAX_SM = 199, /* Refuses the 900 that __CUDA_ARCH__ has for sm_90. */
    MIN_CUDA_MAJOR = 7,
    MAX_CUDA_MAJOR = 99,
    MAX_BRANCH = 1999
};

static bool drop_prefix(struct view *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text->size >= size && strncasecmp((const char *)text->data, prefix, size) == 0 &&
           view_slice(*text, size, text->size - size, text);
}

static bool drop_suffix(struct view *text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text->size >= size &&
           strncasecmp((const char *)text->data + text->size - size, suffix, size) == 0 &&
           view_slice(*text, 0, text->size - size, text);
}

/* 0 if `text` names no architecture. */
static unsigned parse_sm(struct view text)
{
    if ((drop_prefix(&text, "sm") || drop_prefix(&text, "compute")) && !drop_prefix(&text, "_"))
        drop_prefix(&text, "-");
    if (!drop_suffix(&text, "+ptx") && !drop_suffix(&text, "-real"))
        drop_suffix(&text, "-virtual");
    if (!drop_suffix(&text, "a"))
        drop_suffix(&text, "f");

    bool is_dotted = text.size > 2 && text.data[text.size - 2] == '.';
    uint64_t sm, minor = 0;
    if (!text_parse_u64(view_of(text.data, text.size - (is_dotted ? 2 : 0)), &sm) || sm > MAX_SM ||
        (is_dotted && !text_parse_u64(view_of(text.data + text.size - 1, 1), &minor)))
        return 0;
    if (is_dotted)
        sm = sm * 10 + minor;
    return sm >= MIN_SM && sm <= MAX_SM ? (unsigned)sm : 0;
}

bool targets_contain(const struct targets *targets, const struct image_entry *entry)
{
    for (size_t i = 0; i < targets->count; i++) {
        const char *wanted = targets->amd_targets[i];
        if (wanted ? entry->amd_target && amd_target_matches(entry->amd_target, wanted)
                   : targets->sms[i] == entry->arch.sm)
            return true;
    }
    return false;
}

bool targets_have_amd(const struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->amd_targets[i])
            return true;
    return false;
}

/* False if there is no room. */
static bool add_target(struct targets *targets, unsigned sm, const char *amd_target)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->sms[i] == sm && targets->amd_targets[i] == amd_target)
            return true;
    if (targets->count == TARGETS_MAX)
        return false;
    targets->amd_targets[targets->count] = amd_target;
    targets->sms[targets->count++] = sm;
    return true;
}

const char *targets_add_native(struct targets *targets)
{
    struct gpus gpus;
    gpus_list(&gpus);
    bool found = gpus.count > 0;
    for (size_t i = 0; i < gpus.count; i++)
        add_target(targets, gpus.devices[i].sm, NULL);
    if (found && !targets->driver_version)
        targets->driver_version = gpus.driver_version;
    const char *problem = found ? NULL : name_of(gpus.problem);
    gpus_release(&gpus);
    return problem;
}

static int add_item(const char *name, struct targets *targets, struct view item)
{
    if (text_is_word(item, "native")) {
        const char *problem = targets_add_native(targets);
        return problem ? error_print("%s native: %s", name, problem) : EXIT_FINE;
    }
    unsigned sm = parse_sm(item);
    const char *amd_target = amd_target_parse(item);
    if (!sm && !amd_target)
        return error_print("%s has '%.*s', expected such as sm_90, 90, 9.0, H100, gfx90a or native",
                           name, (int)item.size, item.size ? (const char *)item.data : "");
    return add_target(targets, sm, amd_target)
               ? EXIT_FINE
               : error_print("%s has over %d architectures", name, TARGETS_MAX);
}

/* Takes an architecture, or a GPU's name of any number of words, off a list. False at its end. */
static bool next_item(struct view *rest, struct view *item)
{
    if (!options_next_item(rest, item))
        return false;
    struct view from_item = view_of(item->data, (size_t)(rest->data + rest->size - item->data));
    const char *arch = parse_sm(*item) ? NULL : gpu_names_take(&from_item);
    if (arch) {
        *item = view_of_string(arch);
        *rest = from_item;
    }
    return true;
}

int targets_parse_list(const char *name, const char *list, void *targets)
{
    struct view rest = text_trim(view_of_string(list));
    bool any = false;
    for (struct view part; text_next_field(&rest, ';', &part);) {
        for (struct view item; next_item(&part, &item); any = true)
            if (add_item(name, targets, item) != EXIT_FINE)
                return EXIT_BAD_INPUT;
    }
    return any ? EXIT_FINE : add_item(name, targets, view_of("", 0));
}

/* 0 if `text` is no version. */
static unsigned parse_driver(struct view text)
{
    if (!drop_prefix(&text, "cuda") && !drop_prefix(&text, "v"))
        drop_prefix(&text, "r");
    text = text_trim(text);
    uint64_t parts[3] = {0};
    size_t count = 0;
    for (struct view field; text_next_field(&text, '.', &field); count++)
        if (count == 3 || !text_parse_u64(field, &parts[count]))
            return 0;
    if (parts[0] <= MAX_CUDA_MAJOR)
        return parts[0] >= MIN_CUDA_MAJOR && parts[1] < 100
                   ? (unsigned)(parts[0] * 1000 + parts[1] * 10)
                   : 0;
    if (parts[0] <= MAX_BRANCH)
        return advice_toolkit_of_branch((unsigned)parts[0]);
    uint64_t major = parts[0] / 1000;
    return count == 1 && major >= MIN_CUDA_MAJOR && major <= MAX_CUDA_MAJOR ? (unsigned)parts[0]
                                                                            : 0;
}

int targets_parse_driver(const char *name, const char *text, void *targets)
{
    unsigned version = parse_driver(text_trim(view_of_string(text)));
    ((struct targets *)targets)->driver_version = version;
    if (version)
        return EXIT_FINE;
    return error_print("%s has '%s', expected a CUDA version such as 13.0, which nvidia-smi shows, "
                       "or a driver of a "
                       "branch that jitlens knows, such as 580.65",
                       name, text);
}

struct select_target targets_get(const struct targets *targets, size_t index)
{
    return (struct select_target){.sm = targets->sms[index],
                                  .driver_version = targets->driver_version,
                                  .amd_target = targets->amd_targets[index]};
}

struct arch_text targets_name(const struct targets *targets, size_t index)
{
    return image_entry_text(&(struct image_entry){.kind = CODE_SASS,
                                                  .arch.sm = targets->sms[index],
                                                  .amd_target = targets->amd_targets[index]});
}
