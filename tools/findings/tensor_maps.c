/* Problems with tensor maps, which the driver reports without a cause. */
#include "common/base/array.h"
#include "common/tensormap/rules.h"
#include "tools/findings/source.h"
#include "tools/report/json_line.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_PROBLEMS = 32,
    MAX_EVIDENCE_LINES = 12
};

/* Ranks that meet the same problem share a draft, which the first one writes. */
struct state {
    struct draft drafts[MAX_PROBLEMS];
    size_t count;
};

static const char *text_in(const cJSON *object, const char *name)
{
    const char *text = json_string_in(object, name);
    return text ? text : "?";
}

static uint64_t number_in(const cJSON *object, const char *name)
{
    return json_u64(json_item_in(object, name));
}

static void describe_encode(struct draft *draft, const cJSON *record, const char *library)
{
    const cJSON *first = json_first_in(record, "broken");
    draft->id = "tensormap_encode";
    buffer_printf(&draft->title, "%s: %s failed with error %" PRIu64, library,
                  text_in(record, "api"), number_in(record, "result"));
    const struct tensormap_state_error *state =
        tensormap_state_error_of(number_in(record, "result"));
    if (state) {
        buffer_printf(&draft->title, ": %s", state->cause);
        DRAFT_LINE(&draft->evidence, "This error does not come from the arguments");
        DRAFT_LINE(&draft->remedy, "%s", state->remedy);
        return;
    }
    if (!first) {
        DRAFT_LINE(&draft->evidence, "Its arguments break no known rule");
        DRAFT_LINE(&draft->remedy, "CUDA_LOG_FILE=stderr may show the driver's own reason.");
        return;
    }
    buffer_printf(&draft->title, ": %s %s", text_in(first, "argument"), text_in(first, "rule"));
    size_t lines = 0;
    for (const cJSON *breach = first; breach && lines++ < MAX_EVIDENCE_LINES; breach = breach->next)
        DRAFT_LINE(&draft->evidence, "%s is %s, but %s", text_in(breach, "argument"),
                   text_in(breach, "value"), text_in(breach, "rule"));
    if (strcmp(text_in(first, "argument"), "globalAddress") == 0)
        DRAFT_LINE(&draft->remedy,
                   "Pad the tensor's offset in its allocation, or copy the slice: "
                   "its address %s.",
                   text_in(first, "rule"));
    else
        DRAFT_LINE(&draft->remedy, "Change the call: %s %s.", text_in(first, "argument"),
                   text_in(first, "rule"));
}

static void advise_alignment(struct draft *draft)
{
    DRAFT_LINE(&draft->remedy, "Align the workspace that holds tensor maps, and each map's offset "
                               "in it, to 64 bytes:");
    DRAFT_LINE(&draft->remedy, "offset = (offset + 63) / 64 * 64;");
}

static void describe_copy(struct draft *draft, const cJSON *record, const char *library)
{
    draft->id = "tensormap_misaligned";
    draft->severity = SEVERITY_RISK;
    buffer_printf(&draft->title,
                  "%s: a tensor map was copied to a device address that is only %" PRIu64
                  "-byte aligned",
                  library, number_in(record, "alignment"));
    DRAFT_LINE(&draft->evidence, "%s put it at %s, from byte %" PRIu64 " of %" PRIu64,
               text_in(record, "api"), text_in(record, "address"), number_in(record, "offset"),
               number_in(record, "bytes"));
    DRAFT_LINE(&draft->evidence, "A kernel that uses it there fails with error 716");
    advise_alignment(draft);
}

static void describe_fault(struct draft *draft, const cJSON *record, const char *library,
                           struct reading *reading)
{
    const cJSON *suspect = json_first_in(record, "suspects");
    draft->id = "misaligned_address";
    buffer_printf(&draft->title, "%s: error 716 (misaligned address) where tensor maps are in use",
                  library);
    if (!number_in(record, "launches")) {
        DRAFT_LINE(
            &draft->evidence,
            "No launch could be examined: that takes CUDA 12.4, and a launch outside a graph");
        advise_alignment(draft);
        return;
    }
    if (!suspect) {
        DRAFT_LINE(&draft->evidence,
                   "No pointer argument of the last %" PRIu64 " launches is "
                   "suspect",
                   number_in(record, "launches"));
        DRAFT_LINE(&draft->remedy, "Let compute-sanitizer find the access.");
        return;
    }
    for (size_t lines = 0; suspect && lines < MAX_EVIDENCE_LINES;
         suspect = suspect->next, lines++) {
        name_id kernel = reading_name(reading, text_in(suspect, "kernel"));
        const char *name = reading_text(reading, reading_demangled(reading, kernel));
        buffer_printf(&draft->evidence, "Suspect: argument %" PRIu64,
                      number_in(suspect, "argument"));
        if (number_in(suspect, "offset"))
            buffer_printf(&draft->evidence, " (byte %" PRIu64 ")", number_in(suspect, "offset"));
        DRAFT_LINE(&draft->evidence, " of %s is %s, only %" PRIu64 "-byte aligned",
                   name ? name : "?", text_in(suspect, "address"), number_in(suspect, "alignment"));
    }
    if (suspect)
        DRAFT_LINE(&draft->evidence, "The log lists more suspects");
    advise_alignment(draft);
}

static struct draft *find_twin(struct state *state, const struct draft *draft)
{
    for (size_t i = 0; i < state->count; i++)
        if (view_equal(buffer_view(&state->drafts[i].title), buffer_view(&draft->title)))
            return &state->drafts[i];
    return NULL;
}

static void add_record(void *context, const char *kind, const cJSON *record,
                       struct reading *reading)
{
    struct state *state = context;
    if (strcmp(kind, "tensormap") != 0)
        return;
    struct draft draft = {.severity = SEVERITY_FAILURE, .events = 1};
    const char *problem = text_in(record, "problem");
    const char *library =
        findings_library_name(reading, reading_name(reading, json_string_in(record, "owner")));
    if (strcmp(problem, "encode_failed") == 0)
        describe_encode(&draft, record, library);
    else if (strcmp(problem, "misaligned_copy") == 0)
        describe_copy(&draft, record, library);
    else if (strcmp(problem, "misaligned_address") == 0)
        describe_fault(&draft, record, library, reading);

    struct draft *twin = find_twin(state, &draft);
    if (twin)
        twin->events++;
    if (draft.id && !twin && state->count < MAX_PROBLEMS)
        state->drafts[state->count++] = draft;
    else
        draft_release(&draft);
}

static void finish(void *context, struct findings *findings, struct reading *reading)
{
    struct state *state = context;
    for (size_t i = 0; i < state->count; i++)
        findings_add(findings, &state->drafts[i], reading);
    state->count = 0;
}

static void release(void *context)
{
    struct state *state = context;
    for (size_t i = 0; i < state->count; i++)
        draft_release(&state->drafts[i]);
}

const struct finding_source tensor_maps_source = {sizeof(struct state), add_record, NULL, finish,
                                                  release};
