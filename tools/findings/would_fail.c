/* Libraries that registered code which this GPU cannot run, though the run never loaded it. The log
 * has only the containers' addresses, so the files are read now. */
#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/host/build_id.h"
#include "tools/findings/image_advice.h"
#include "tools/scan/prediction.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>

#define READING_LIMIT_NS UINT64_C(2000000000) /* For all libraries together. */

/* One library on one kind of GPU. */
struct library {
    const char *owner, *build_id;
    struct select_target target;

    uint64_t *addresses;
    size_t count;
    size_t log_number; /* Of the log that gave the addresses. */
};

struct trial {
    const struct library *library;
    struct findings *findings;
};

struct state {
    struct select_target *targets; /* The kinds of GPU in the log that is being read. */
    size_t target_count;
    size_t log_number;
    struct keyed_rows libraries;
    struct intern
        failed_owners; /* A load of theirs failed or was rescued: another finding says so. */
};

static void add_log(void *context, const struct process_log *log)
{
    struct state *state = context;
    state->log_number++;
    state->target_count = 0;
    JSON_FOR_EACH (device, process_log_latest(log, LOG_DRIVER), LOG_FIELD(devices)) {
        struct select_target target = logged_target(log, json_string(device, LOG_FIELD(arch)));
        bool is_new = target.sm != 0;
        for (size_t i = 0; i < state->target_count; i++)
            is_new &= state->targets[i].sm != target.sm;
        if (is_new)
            *ARRAY_PUSH(state->targets, state->target_count) = target;
    }
}

static void add_registration(struct state *state, const struct event *event,
                             struct select_target target)
{
    const char *build_id = name_of(json_string(event->record, LOG_FIELD(build_id)));
    const uint64_t key[] = {(uintptr_t)event->owner, (uintptr_t)build_id, target.sm,
                            target.driver_version,   target.force_jit,    target.disable_jit};
    struct library *library = KEYED_ROW(&state->libraries, key, struct library);
    if (!library->owner)
        *library =
            (struct library){event->owner, build_id, target, .log_number = state->log_number};
    if (library->log_number == state->log_number)
        JSON_FOR_EACH (address, event->record, LOG_FIELD(addresses))
            *ARRAY_PUSH(library->addresses, library->count) = json_as_u64(address);
}

static void note_failure(void *context, const struct event *event)
{
    struct state *state = context;
    if (event->kind != LOG_LOAD)
        return;
    if (event->result ||
        strcmp(name_or(json_string(event->record, LOG_FIELD(reuse)), ""), "rescued") == 0)
        intern_add(&state->failed_owners, view_of_string(event->owner));
}

static void add_event(void *context, const struct process_log *log, const struct event *event)
{
    (void)log;
    struct state *state = context;
    note_failure(state, event);
    for (size_t i = 0; event->kind == LOG_REGISTER && event->owner && i < state->target_count; i++)
        add_registration(state, event, state->targets[i]);
}

/* From `address` to the end of its segment; empty if the file has nothing there. */
static struct view bytes_at(Elf *elf, uint64_t address)
{
    size_t size = 0;
    const char *data = elf_rawfile(elf, &size);
    struct view rest = {0};
    GElf_Phdr segment;
    for (int i = 0; data && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && address >= segment.p_vaddr && into < segment.p_filesz)
            view_slice(view_of(data, size), segment.p_offset + into, segment.p_filesz - into,
                       &rest);
    }
    return rest;
}

static void add_finding(const struct trial *trial, size_t failing, size_t judged,
                        const struct image *example)
{
    const struct library *library = trial->library;

    const struct select_target *target = &library->target;
    struct origin origin = origin_of_library(library->owner);
    struct draft draft = {.id = "would_fail", .severity = SEVERITY_RISK, .events = failing};
    buffer_printf(&draft.title, "%s would fail on this GPU (sm_%u), though no load of it failed",
                  origin.title, target->sm);
    DRAFT_LINE(&draft.evidence, "predicted for %zu of its %zu registered image%s", failing, judged,
               findings_plural(judged));
    image_advice_add_entries(&draft, example, target);
    DRAFT_LINE(&draft.evidence, "file %s", library->owner);
    if (advice_rebuild_helps(example, target)) {
        buffer_add_string(&draft.remedy, "If you will need it, ");
        image_advice_add_rebuild(&draft, &origin, false, example, target);
    } else {
        DRAFT_LINE(&draft.remedy, "If you will need it, stop forcing JIT:");
        DRAFT_LINE(&draft.remedy, "unset CUDA_FORCE_PTX_JIT CUDA_FORCE_JIT");
    }
    findings_add(trial->findings, &draft);
}

static bool is_registered(const struct library *library, const struct scan_image *image)
{
    for (size_t i = 0; i < library->count; i++)
        if (library->addresses[i] == image->address)
            return true;
    return false;
}

/* A few images for other GPUs are normal: libraries choose among them at run time. */
static void judge_file(void *context, const struct scan_file *file)
{
    const struct trial *trial = context;
    struct judge judge;
    judge_init(&judge, file, trial->library->target);
    const struct image *example = NULL;
    size_t judged = 0, failing = 0;
    for (size_t i = 0; i < file->image_count; i++) {
        struct judgement judgement = judge_image(&judge, &file->images[i]);
        if (!judgement.is_loaded || !is_registered(trial->library, &file->images[i]))
            continue;
        judged++;
        enum verdict verdict = judgement.selection.verdict;
        if ((verdict == VERDICT_NO_BINARY || verdict == VERDICT_JIT_FAILED) && !failing++)
            example = judgement.decisive;
    }
    if (failing > judged / 2)
        add_finding(trial, failing, judged, example);
}

static void ignore_problem(void *context, const char *path, uint64_t offset, const char *cause)
{
    (void)context, (void)path, (void)offset, (void)cause;
}

/* A quick test of the registered containers alone, which spares most libraries a full scan. Only
 * the scan can tell whether an unusable container is empty, or has link inputs to fall back on. */
static bool is_suspect(const struct library *library, Elf *elf, uint64_t deadline_ns)
{
    size_t unusable = 0;
    for (size_t i = 0; i < library->count && clock_monotonic_ns() < deadline_ns; i++) {
        struct image image;
        if (image_parse(&image, bytes_at(elf, library->addresses[i])) != REASON_NONE)
            continue;
        enum verdict verdict = select_entry(&image, &library->target).verdict;
        unusable += verdict != VERDICT_SASS && verdict != VERDICT_PTX_JIT;
        image_release(&image);
    }
    return unusable > library->count / 2;
}

static void scan_library(struct trial trial, const char *path, Elf *elf)
{
    size_t size = 0;
    const char *data = elf_rawfile(elf, &size);
    struct scan_visitor visitor = {
        .context = &trial, .file = judge_file, .problem = ignore_problem};
    scan_bytes(&visitor, path, view_of(data, size));
}

static void judge(struct findings *findings, const struct library *library, uint64_t deadline_ns)
{
    const char *path = library->owner;
    const char *build_id = library->build_id;
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF &&
        (!build_id || strcmp(build_id, build_id_of_file(path).text) == 0) &&
        is_suspect(library, elf, deadline_ns))
        scan_library((struct trial){library, findings}, path, elf);
    elf_end(elf);
    file_close(fd);
}

static void finish(void *context, struct findings *findings)
{
    struct state *state = context;
    uint64_t deadline_ns = clock_monotonic_ns() + READING_LIMIT_NS;
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < state->libraries.count; i++) {
        const struct library *library = (const struct library *)state->libraries.rows + i;
        if (clock_monotonic_ns() < deadline_ns &&
            !intern_find(&state->failed_owners, view_of_string(library->owner)))
            judge(findings, library, deadline_ns);
        free(library->addresses);
    }
    keyed_rows_release(&state->libraries);
    intern_release(&state->failed_owners);
    free(state->targets);
}

const struct finding_source would_fail_source = {
    .state_bytes = sizeof(struct state),
    .add_log = add_log,
    .add_event = add_event,
    .add_filtered_out = note_failure,
    .finish = finish,
};
