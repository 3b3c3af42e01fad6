/* Problems with tensor maps, which the driver reports without a cause. */
#include "common/tensormap/rules.h"
#include "tools/findings/finder.h"

#include <inttypes.h>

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
    return name_or(json_string(object, name), "?");
}

static void describe_encode(struct draft *draft, const cJSON *record, const char *library)
{
    const cJSON *first = json_first(record, LOG_FIELD(broken));
    draft->id = "tensormap_encode";
    buffer_printf(&draft->title, "%s: %s failed with error %" PRIu64, library,
                  text_in(record, LOG_FIELD(api)), json_u64(record, LOG_FIELD(result)));
    const struct tensormap_state_error *state =
        tensormap_state_error_of(json_u64(record, LOG_FIELD(result)));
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
    buffer_printf(&draft->title, ": %s %s", text_in(first, LOG_FIELD(argument)),
                  text_in(first, LOG_FIELD(rule)));
    size_t lines = 0;
    for (const cJSON *breach = first; breach && lines++ < MAX_EVIDENCE_LINES; breach = breach->next)
        DRAFT_LINE(&draft->evidence, "%s is %s, but %s", text_in(breach, LOG_FIELD(argument)),
                   text_in(breach, LOG_FIELD(value)), text_in(breach, LOG_FIELD(rule)));
    if (strcmp(text_in(first, LOG_FIELD(argument)), "globalAddress") == 0)
        DRAFT_LINE(&draft->remedy,
                   "Pad the tensor's offset in its allocation, or copy the slice: "
                   "its address %s.",
                   text_in(first, LOG_FIELD(rule)));
    else
        DRAFT_LINE(&draft->remedy, "Change the call: %s %s.", text_in(first, LOG_FIELD(argument)),
                   text_in(first, LOG_FIELD(rule)));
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
                  library, json_u64(record, LOG_FIELD(alignment)));
    DRAFT_LINE(&draft->evidence, "%s put it at %s, from byte %" PRIu64 " of %" PRIu64,
               text_in(record, LOG_FIELD(api)), text_in(record, LOG_FIELD(address)),
               json_u64(record, LOG_FIELD(offset)), json_u64(record, LOG_FIELD(bytes)));
    DRAFT_LINE(&draft->evidence, "A kernel that uses it there fails with error 716");
    advise_alignment(draft);
}

static void describe_fault(struct draft *draft, const cJSON *record, const char *library)
{
    const cJSON *suspect = json_first(record, LOG_FIELD(suspects));
    draft->id = "misaligned_address";
    buffer_printf(&draft->title, "%s: error 716 (misaligned address) where tensor maps are in use",
                  library);
    if (!json_u64(record, LOG_FIELD(launches))) {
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
                   json_u64(record, LOG_FIELD(launches)));
        DRAFT_LINE(&draft->remedy, "Let compute-sanitizer find the access.");
        return;
    }
    for (size_t lines = 0; suspect && lines < MAX_EVIDENCE_LINES;
         suspect = suspect->next, lines++) {
        const char *kernel = name_of(text_in(suspect, LOG_FIELD(kernel)));
        const char *name = demangle_name(kernel);
        buffer_printf(&draft->evidence, "Suspect: argument %" PRIu64,
                      json_u64(suspect, LOG_FIELD(argument)));
        if (json_u64(suspect, LOG_FIELD(offset)))
            buffer_printf(&draft->evidence, " (byte %" PRIu64 ")",
                          json_u64(suspect, LOG_FIELD(offset)));
        DRAFT_LINE(&draft->evidence, " of %s is %s, only %" PRIu64 "-byte aligned", name,
                   text_in(suspect, LOG_FIELD(address)), json_u64(suspect, LOG_FIELD(alignment)));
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

static void add_record(struct state *state, const cJSON *record)
{
    struct draft draft = {.severity = SEVERITY_FAILURE, .events = 1};
    const char *problem = text_in(record, LOG_FIELD(problem));
    const char *library = findings_library_name(name_of(json_string(record, LOG_FIELD(owner))));
    if (strcmp(problem, "encode_failed") == 0)
        describe_encode(&draft, record, library);
    else if (strcmp(problem, "misaligned_copy") == 0)
        describe_copy(&draft, record, library);
    else if (strcmp(problem, "misaligned_address") == 0)
        describe_fault(&draft, record, library);

    struct draft *twin = find_twin(state, &draft);
    if (twin)
        twin->events++;
    if (draft.id && !twin && state->count < MAX_PROBLEMS)
        state->drafts[state->count++] = draft;
    else
        draft_release(&draft);
}

static void add_log(void *state, const struct process_log *log)
{
    const cJSON *record;
    cJSON_ArrayForEach(record, log->records[LOG_TENSORMAP]) add_record(state, record);
}

static void finish(void *context, struct findings *findings)
{
    struct state *state = context;
    for (size_t i = 0; i < state->count; i++)
        findings_add(findings, &state->drafts[i]);
}

const struct finding_source tensor_maps_source = {
    .state_bytes = sizeof(struct state),
    .add_log = add_log,
    .finish = finish,
};
