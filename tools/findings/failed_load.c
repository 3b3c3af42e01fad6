/* Loads that the driver refused: no binary, PTX that is too new, and the other errors of JIT. */
#include "common/image/driver_age.h"
#include "tools/findings/image_advice.h"
#include "tools/logs/result_text.h"
#include "tools/symbols/stack.h"

#include <ctype.h>
#include <inttypes.h>

struct failure_key {
    const char *owner, *file, *device, *holds;
    int32_t result;
    uint32_t is_loose, forces_jit, driver_version;
};

struct failure {
    struct failure_key key;
    struct origin origin;
    uint64_t loads;
    bool contradicted;
    struct few_names kernels;
    struct image image;
    struct select_target target;
    const char *callers;
};

static void add_event(void *state, const struct process_log *log, const struct event *load)
{
    bool is_refused = load->verdict == VERDICT_NO_BINARY || load->verdict == VERDICT_JIT_FAILED ||
                      (load->kind == LOG_LOAD && load->result == LOAD_RESULT_INVALID_IMAGE);
    if (!load->result || !is_refused)
        return;
    struct failure_key key = {.owner = load->owner,
                              .file = load->file,
                              .device = load->device,
                              .holds = event_holdings(load),
                              .result = load->result,
                              .is_loose = image_advice_is_loose(load),
                              .forces_jit = log->forces_jit,
                              .driver_version = log->driver_version};
    struct failure *failure = KEYED_ROW(state, key, struct failure);
    few_names_add(&failure->kernels, load->failed_kernel);
    if (failure->loads++)
        return;
    failure->key = key;
    failure->origin = origin_of_event(load);
    failure->contradicted = load->contradicted;
    failure->image = logged_image(log, load);
    failure->target = logged_target(log, load->device);
    failure->callers = stack_callers(load->stack);
}

/* The image has SASS for the GPU, and the driver was told to ignore it. */
static bool is_only_forced(const struct failure *failure)
{
    return failure->target.force_jit && failure->target.sm &&
           failure->image.format == IMAGE_FATBIN &&
           !advice_rebuild_helps(&failure->image, &failure->target);
}

static bool is_too_new(const struct failure *failure)
{
    return driver_age_select(&failure->image, &failure->target).result == LOAD_RESULT_INVALID_IMAGE;
}

static void add_title(struct draft *draft, const struct failure *failure)
{
    const struct failure_key *key = &failure->key;
    struct buffer *title = &draft->title;
    buffer_printf(title, key->is_loose && !key->file ? "An image that %s loaded" : "%s",
                  key->file ? basename(key->file) : failure->origin.title);
    if (key->result == LOAD_RESULT_NO_BINARY) {
        draft->id = "no_binary";
        buffer_printf(title, " has no %s for this GPU", is_only_forced(failure) ? "PTX" : "code");
        if (failure->target.sm)
            buffer_printf(title, " (sm_%u)", failure->target.sm);
    } else if (key->result == LOAD_RESULT_PTX_TOO_NEW) {
        draft->id = "ptx_too_new";
        buffer_add_string(title, " has PTX that is too new for the driver");
    } else if (key->result == LOAD_RESULT_INVALID_IMAGE) {
        draft->id = "invalid_image";
        buffer_add_string(title, is_too_new(failure) ? " has code that is too new for the driver"
                                                     : " has code that the driver cannot read");
    } else {
        draft->id = "jit_failed";
        buffer_add_string(title, " has PTX that the driver did not compile");
    }
    if (is_only_forced(failure))
        buffer_add_string(title, ", and JIT is forced");
}

static void add_evidence(struct draft *draft, const struct failure *failure)
{
    struct buffer *evidence = &draft->evidence;
    buffer_printf(evidence, "%" PRIu64 " load%s failed with %s", failure->loads,
                  findings_plural(failure->loads), result_text(NULL, failure->key.result));
    if (failure->key.result != LOAD_RESULT_NO_BINARY) {
        buffer_add_string(evidence, ": ");
        advice_add_cause(evidence, &failure->image, &failure->target, failure->key.result);
    }
    draft_end_line(evidence);
    for (size_t i = 0; i < failure->kernels.count; i++)
        DRAFT_LINE(evidence, "kernel %s", demangle_name(failure->kernels.names[i]));
    if (failure->image.entry_count)
        image_advice_add_entries(draft, &failure->image, &failure->target);
    if (failure->contradicted)
        DRAFT_LINE(evidence, "the image's headers did not foretell this answer");
    if (failure->key.file)
        DRAFT_LINE(evidence, "file %s", failure->key.file);
    if (failure->key.owner)
        DRAFT_LINE(evidence, "%s %s",
                   failure->key.is_loose || !failure->origin.path ? "loaded by" : "file",
                   failure->key.owner);
    if (failure->callers)
        DRAFT_LINE(evidence, "called from %s", failure->callers);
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
        image_advice_add_rebuild(draft, &failure->origin, failure->key.is_loose, image,
                                 &failure->target);
    } else if (remedy->size) {
        DRAFT_LINE(remedy, ".");
    } else if (failure->key.result == LOAD_RESULT_INVALID_IMAGE) {
        DRAFT_LINE(remedy, "the image is damaged, or comes from a later toolkit than the driver "
                           "knows. Run jitlens inspect --driver on its file, to learn which.");
    } else {
        DRAFT_LINE(remedy, "set CUDA_LOG_FILE=stderr for the driver's own account.");
    }

    remedy->data[0] = (uint8_t)toupper(remedy->data[0]);
}

static void finish(void *state, struct findings *findings)
{
    struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        struct failure *failure = (struct failure *)table->rows + i;
        struct draft draft = {.severity = SEVERITY_FAILURE, .events = failure->loads};
        add_title(&draft, failure);
        add_evidence(&draft, failure);
        add_remedy(&draft, failure);
        findings_add(findings, &draft);
        image_release(&failure->image);
    }
    keyed_rows_release(table);
}

const struct finding_source failed_load_source = {
    .state_bytes = sizeof(struct keyed_rows),
    .add_event = add_event,
    .finish = finish,
};
