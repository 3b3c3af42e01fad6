#include "tools/logs/variants.h"

#include "common/base/digest.h"
#include "tools/base/names.h"

/* Notes that a run stored a program with this source or name. Gives whether it had before. */
static bool note_label(struct variants *variants, const char *run, const struct event *event,
                       const char *label)
{
    if (!label)
        return false;
    /* nvcc and its steps share a name, and are no variants of one another. */
    const char *compiler = event->is_program ? event->compiler : NULL;
    const struct digest key[] = {digest_of(view_of_string(run)),
                                 digest_of(view_of_string(compiler)),
                                 digest_of(view_of_string(label))};
    size_t count = variants->compiled.count;
    return intern_add(&variants->compiled, view_of(key, sizeof(key))) <= count;
}

bool variants_note(struct variants *variants, const char *run, const struct event *event)
{
    if (!event->stored)
        return false;
    bool knows_source =
        note_label(variants, run, event, json_string(event->record, LOG_FIELD(source)));
    bool knows_name = note_label(variants, run, event, name_or(event->name, event->file));
    if (!event->miss_cause || !event->miss_detail || strcmp(event->miss_cause, "other") == 0)
        return false;
    return strcmp(event->miss_cause, "source") == 0 ? knows_name : knows_source;
}

void variants_release(struct variants *variants)
{
    intern_release(&variants->compiled);
}
