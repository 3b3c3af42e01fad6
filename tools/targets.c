#include "tools/targets.h"

#include "common/base/text.h"
#include "common/image/advice.h"
#include "tools/commands.h"
#include "tools/gpus.h"
#include "tools/report/choices.h"

#include <strings.h>

enum {
    MIN_SM = 20,
    MAX_SM = 999,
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

bool targets_contain(const struct targets *targets, unsigned sm)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->sms[i] == sm)
            return true;
    return false;
}

static bool add_sm(struct targets *targets, unsigned sm)
{
    if (targets_contain(targets, sm))
        return true;
    if (targets->count == TARGETS_MAX)
        return false;
    targets->sms[targets->count++] = sm;
    return true;
}

bool targets_add_native(struct targets *targets, struct buffer *problem)
{
    struct gpus gpus;
    gpus_list(&gpus);
    bool found = gpus.count > 0;
    for (size_t i = 0; i < gpus.count; i++)
        add_sm(targets, gpus.devices[i].sm);
    if (found && !targets->driver_version)
        targets->driver_version = gpus.driver_version;
    buffer_add_string(problem, gpus.problem);
    gpus_release(&gpus);
    return found;
}

static int add_item(struct targets *targets, struct view item)
{
    if (text_is_word(item, "native")) {
        struct buffer problem = {0};
        int exit_code = targets_add_native(targets, &problem)
                            ? EXIT_FINE
                            : command_error("--arch native: %s", buffer_string(&problem));
        buffer_release(&problem);
        return exit_code;
    }
    unsigned sm = parse_sm(item);
    if (!sm)
        return command_error("--arch has '%.*s', expected such as sm_90, 90, 9.0 or native",
                             (int)item.size, item.size ? (const char *)item.data : "");
    return add_sm(targets, sm) ? EXIT_FINE
                               : command_error("--arch has over %d architectures", TARGETS_MAX);
}

int targets_add_list(struct targets *targets, const char *list)
{
    struct view rest = text_trim(view_of_string(list));
    bool any = false;
    for (struct view part; text_next_field(&rest, ';', &part);) {
        for (struct view item; choices_next(&part, &item); any = true)
            if (add_item(targets, item) != EXIT_FINE)
                return EXIT_BAD_INPUT;
    }
    return any ? EXIT_FINE : add_item(targets, view_of("", 0));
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

int targets_set_driver(struct targets *targets, const char *text)
{
    targets->driver_version = parse_driver(text_trim(view_of_string(text)));
    if (targets->driver_version)
        return EXIT_FINE;
    return command_error(
        "--driver has '%s', expected a CUDA version such as 13.0, or a driver's such as 580.65",
        text);
}

struct select_target targets_get(const struct targets *targets, size_t index)
{
    return (struct select_target){.sm = targets->sms[index],
                                  .driver_version = targets->driver_version};
}

struct arch_text targets_name(const struct targets *targets, size_t index)
{
    return image_arch_text(CODE_SASS, (struct arch){.sm = targets->sms[index]});
}
