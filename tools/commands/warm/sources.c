#include "tools/commands/warm/sources.h"

#include "common/cuda/driver_switch.h"
#include "tools/scan/prediction.h"

static bool is_jit_forced(void)
{
    return driver_switch_is_on(getenv("CUDA_FORCE_PTX_JIT")) ||
           driver_switch_is_on(getenv("CUDA_FORCE_JIT"));
}

static void add_for_target(struct task_list *list, const struct scan_file *file, unsigned sm)
{
    struct judge judge;
    judge_init(&judge, file, (struct select_target){.sm = sm, .force_jit = is_jit_forced()});
    for (size_t i = 0; i < file->image_count; i++) {
        const struct scan_image *image = &file->images[i];
        struct judgement judgement = judge_image(&judge, image);
        if (!judgement.is_loaded || judgement.selection.verdict != VERDICT_PTX_JIT)
            continue;
        if (judgement.decisive != &image->image)
            task_list_add_failure(list, file->path, sm,
                                  "-rdc code is linked at its first run, which needs a context");
        else if (image->role != SCAN_LINK_INPUT && select_may_replace(judgement.selection.entry))
            task_list_add_ptx(list, (struct ptx_job){.entry = judgement.selection.entry,
                                                     .sm = sm,
                                                     .options = "",
                                                     .label = file->path});
    }
}

void sources_add_file(struct task_list *list, const struct scan_file *file,
                      const struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        add_for_target(list, file, targets->sms[i]);
}

struct replay {
    struct task_list *list;
    const struct targets *targets;
};

static void add_recorded_ptx(const struct replay *replay, struct input *input, const char *label)
{
    struct ptx_job job = input->ptx;
    struct image image = {.format = IMAGE_PTX, .entries = &input->ptx_entry, .entry_count = 1};
    job.label = label;
    if (replay->targets->count == 0)
        task_list_add_ptx(replay->list, job);
    for (size_t i = 0; i < replay->targets->count; i++) {
        job.sm = replay->targets->sms[i];
        if (select_entry(&image, &(struct select_target){.sm = job.sm}).verdict == VERDICT_PTX_JIT)
            task_list_add_ptx(replay->list, job);
    }
}

static void add_lacking_locale(struct task_list *list, const char *label, const char *locale)
{
    struct buffer cause = {0};
    buffer_printf(&cause, "it was compiled in the locale %s, which is not installed", locale);
    task_list_add_failure(list, label, 0, buffer_string(&cause));
    buffer_release(&cause);
}

/* An input's keys depend on the locale and floating-point modes of its program, so those are
 * adopted while the keys are made. */
static void add_input(const struct replay *replay, const struct entry *entry)
{
    struct input input;
    if (!input_read(&input, entry))
        task_list_add_failure(replay->list, entry->label, 0, "its input needs a newer jitlens");
    else if (!number_modes_adopt(input.modes))
        add_lacking_locale(replay->list, entry->label, input.modes.locale);
    else if (input.is_nvrtc)
        task_list_add_nvrtc(replay->list, entry);
    else
        add_recorded_ptx(replay, &input, entry->label);
    number_modes_adopt((struct number_modes){0});
    input_release(&input);
}

static void add_lost_input(struct task_list *list, struct digest key, enum reason reason)
{
    task_list_add_failure(list, digest_to_text(key).text, 0,
                          reason == REASON_CORRUPT_ENTRY
                              ? "this input was damaged; its program's next run keeps it anew"
                              : "this input was not kept, or was evicted");
}

static bool add_record(void *context, const struct store_record *record)
{
    const struct replay *replay = context;
    if (strcmp(record->kind, INPUT_KIND) != 0)
        return true;
    struct store *store = tiers_store(replay->list->tiers);
    struct entry entry;
    enum reason reason = store_peek(store, record->key, &entry);
    if (reason == REASON_CORRUPT_ENTRY) /* This sets it aside; else no run would replace it. */
        reason = store_get(store, record->key, &entry);
    if (!reason)
        add_input(replay, &entry);
    else if (reason == REASON_CORRUPT_ENTRY)
        add_lost_input(replay->list, record->key, reason);
    entry_release(&entry);
    return !replay->list->error;
}

enum reason sources_add_inputs(struct task_list *list, const struct key_list *keys,
                               const struct targets *targets)
{
    struct replay replay = {list, targets};
    if (!keys)
        return store_for_each(tiers_store(list->tiers), add_record, &replay);
    for (size_t i = 0; i < keys->count; i++) {
        struct entry entry;
        enum reason reason = tiers_get(list->tiers, keys->items[i], &entry, NULL);
        if (reason)
            add_lost_input(list, keys->items[i], reason);
        else
            add_input(&replay, &entry);
        entry_release(&entry);
    }
    return REASON_NONE;
}
