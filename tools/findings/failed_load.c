/* Loads that the driver refused: no binary, PTX that is too new, and the other errors of JIT. */
#include "tools/findings/image_advice.h"
#include "tools/report/keyed_rows.h"
#include "tools/report/logged_image.h"
#include "tools/report/stack.h"

#include <ctype.h>
#include <inttypes.h>

struct failure_key {
    name_id owner, file, device, holds;
    int32_t result;
    uint32_t is_loose, forces_jit, driver_version;
};

struct failure {
    struct failure_key key;
    uint64_t loads;
    bool contradicted;
    struct few_names kernels;
    struct image image;
    struct select_target target;
    name_id callers;
};

static void add_load(struct keyed_rows *table, struct process_log *log, const struct event *load,
                     struct reading *reading)
{
    struct failure_key key = {.owner = load->owner,
                              .file = load->file,
                              .device = load->device,
                              .holds = load->holds,
                              .result = load->result,
                              .is_loose = image_advice_is_loose(load),
                              .forces_jit = log->forces_jit,
                              .driver_version = (uint32_t)log->driver_version};
    struct failure *failure =
        keyed_rows_get(table, view_of(&key, sizeof(key)), sizeof(*failure), reading);
    if (!failure)
        return;
    few_names_add(&failure->kernels, load->lookups.failed_kernel);
    if (failure->loads++)
        return;
    failure->key = key;
    failure->contradicted = load->contradicted;
    failure->image = logged_image(log, load, reading);
    failure->target = logged_target(log, reading_text(reading, load->device));
    stack_add_callers(&reading->scratch, reading->symbols, process_log_stack(log, load, reading));
    failure->callers = reading_name_scratch(reading);
}

static void add_log(void *state, struct process_log *log, struct reading *reading)
{
    for (size_t i = 0; i < log->event_count; i++) {
        const struct event *load = &log->events[i];
        if (load->result &&
            (load->verdict == VERDICT_NO_BINARY || load->verdict == VERDICT_JIT_FAILED))
            add_load(state, log, load, reading);
    }
}

/* The image has SASS for the GPU, and the driver was told to ignore it. */
static bool is_only_forced(const struct failure *failure)
{
    return failure->target.force_jit && failure->target.sm &&
           failure->image.format == IMAGE_FATBIN &&
           !advice_rebuild_helps(&failure->image, &failure->target);
}

static void add_title(struct draft *draft, const struct failure *failure,
                      const struct reading *reading)
{
    const struct failure_key *key = &failure->key;
    struct buffer *title = &draft->title;
    buffer_printf(title, key->is_loose && !key->file ? "An image that %s loaded" : "%s",
                  findings_library_name(reading, key->file ? key->file : key->owner));
    if (key->result == LOAD_RESULT_NO_BINARY) {
        draft->id = "no_binary";
        buffer_printf(title, " has no %s for this GPU", is_only_forced(failure) ? "PTX" : "code");
        if (failure->target.sm)
            buffer_printf(title, " (sm_%u)", failure->target.sm);
    } else if (key->result == LOAD_RESULT_PTX_TOO_NEW) {
        draft->id = "ptx_too_new";
        buffer_add_string(title, " has PTX that is too new for the driver");
    } else {
        draft->id = "jit_failed";
        buffer_add_string(title, " has PTX that the driver did not compile");
    }
    if (is_only_forced(failure))
        buffer_add_string(title, ", and JIT is forced");
}

static void add_evidence(struct draft *draft, const struct failure *failure,
                         struct reading *reading)
{
    struct buffer *evidence = &draft->evidence;
    buffer_printf(evidence, "%" PRIu64 " load%s failed with error %" PRId32, failure->loads,
                  findings_plural(failure->loads), failure->key.result);
    if (failure->key.result != LOAD_RESULT_NO_BINARY) {
        buffer_add_string(evidence, ": ");
        advice_add_cause(evidence, &failure->image, &failure->target, failure->key.result);
    }
    draft_end_line(evidence);
    for (size_t i = 0; i < failure->kernels.count; i++)
        DRAFT_LINE(evidence, "kernel %s",
                   reading_text(reading, reading_demangled(reading, failure->kernels.names[i])));
    if (failure->image.entry_count)
        image_advice_add_entries(draft, &failure->image, &failure->target);
    if (failure->contradicted)
        DRAFT_LINE(evidence, "the image's headers did not foretell this answer");
    if (failure->key.file)
        DRAFT_LINE(evidence, "file %s", reading_text(reading, failure->key.file));
    if (failure->key.owner)
        DRAFT_LINE(evidence, "%s %s", failure->key.is_loose ? "loaded by" : "file",
                   reading_text(reading, failure->key.owner));
    if (failure->callers)
        DRAFT_LINE(evidence, "called from %s", reading_text(reading, failure->callers));
}

static void add_remedy(struct draft *draft, const struct failure *failure)
{
    struct buffer *remedy = &draft->remedy;
    const struct image *image = &failure->image;
    const char *joint = advice_add_remedy(remedy, image, &failure->target, failure->key.result);
    if (joint && image->entry_count && advice_rebuild_helps(image, &failure->target)) {
        buffer_add_string(remedy, joint);
        if (failure->key.is_loose && image->format == IMAGE_CUBIN)
            buffer_add_string(remedy, "clear the framework's kernel cache that it came from, or ");
        image_advice_add_rebuild(draft, image, failure->target.sm);
    } else if (remedy->size) {
        DRAFT_LINE(remedy, ".");
    } else {
        DRAFT_LINE(remedy, "set CUDA_LOG_FILE=stderr for the driver's own account.");
    }
    if (!remedy->failed)
        remedy->data[0] = (uint8_t)toupper(remedy->data[0]);
}

static void finish(void *state, struct findings *findings, struct reading *reading)
{
    const struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct failure *failure = (const struct failure *)table->rows + i;
        struct draft draft = {.severity = SEVERITY_FAILURE, .events = failure->loads};
        add_title(&draft, failure, reading);
        add_evidence(&draft, failure, reading);
        add_remedy(&draft, failure);
        findings_add(findings, &draft, reading);
    }
}

static void release(void *state)
{
    struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++)
        image_release(&((struct failure *)table->rows)[i].image);
    keyed_rows_release(table);
}

const struct finding_source failed_load_source = {sizeof(struct keyed_rows), NULL, add_log, finish,
                                                  release};
