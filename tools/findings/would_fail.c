/* Libraries that registered code which this GPU cannot run, though the run never loaded it. The log
 * has only the containers' addresses, so the files are read now. */
#include "common/base/array.h"
#include "common/base/build_id.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "tools/findings/image_advice.h"
#include "tools/inspect/judge.h"
#include "tools/report/keyed_rows.h"
#include "tools/report/logged_image.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>

#define READING_LIMIT_NS UINT64_C(2000000000) /* For all libraries together. */

struct registration {
    name_id owner, build_id;
    uint64_t address;
};

/* One library on one kind of GPU. */
struct library {
    name_id owner, build_id;
    struct select_target target;
    bool failed_in_run; /* Or was rescued. Another finding tells of either. */
    uint64_t *addresses;
    size_t count;
    size_t log_number; /* Of the log that gave the addresses. */
};

struct trial {
    const struct library *library;
    struct findings *findings;
    struct reading *reading;
};

struct state {
    struct registration *registrations; /* Of the log in hand. */
    size_t registration_count;
    struct intern devices; /* The same. */
    size_t log_number;
    struct keyed_rows libraries;
};

static void add_record(void *context, const char *kind, const cJSON *record,
                       struct reading *reading)
{
    struct state *state = context;
    if (strcmp(kind, "driver") == 0) {
        for (const cJSON *item = json_first_in(record, "devices"); item; item = item->next)
            intern_add(&state->devices, view_of_string(json_string_in(item, "arch")));
    } else if (strcmp(kind, "register") == 0) {
        name_id owner = reading_name(reading, json_string_in(record, "owner"));
        name_id build_id = reading_name(reading, json_string_in(record, "build_id"));
        for (const cJSON *item = json_first_in(record, "addresses"); item && owner;
             item = item->next) {
            struct registration *added =
                ARRAY_PUSH(state->registrations, state->registration_count);
            if (added)
                *added = (struct registration){owner, build_id, json_u64(item)};
            reading->out_of_memory |= !added;
        }
    }
}

static void add_registration(struct state *state, const struct registration *registration,
                             struct select_target target, struct reading *reading)
{
    const uint32_t key[] = {registration->owner,   registration->build_id, target.sm,
                            target.driver_version, target.force_jit,       target.disable_jit};
    struct library *library =
        keyed_rows_get(&state->libraries, view_of(key, sizeof(key)), sizeof(*library), reading);
    if (library && !library->owner)
        *library = (struct library){.owner = registration->owner,
                                    .build_id = registration->build_id,
                                    .target = target,
                                    .log_number = state->log_number};
    if (!library || library->log_number != state->log_number)
        return;
    uint64_t *address = ARRAY_PUSH(library->addresses, library->count);
    if (address)
        *address = registration->address;
    reading->out_of_memory |= !address;
}

static void note_failure(struct keyed_rows *table, name_id owner)
{
    struct library *libraries = table->rows;
    for (size_t i = 0; i < table->count; i++)
        libraries[i].failed_in_run |= libraries[i].owner == owner;
}

static void forget_filtered(struct state *state, const struct process_log *log)
{
    const struct event *filtered = log->events + log->event_count;
    for (size_t i = 0; i < log->filtered_count; i++) {
        size_t kept = 0;
        if (filtered[i].kind != EVENT_REGISTER)
            continue;
        for (size_t j = 0; j < state->registration_count; j++)
            if (state->registrations[j].owner != filtered[i].owner)
                state->registrations[kept++] = state->registrations[j];
        state->registration_count = kept;
    }
}

static void add_log(void *context, struct process_log *log, struct reading *reading)
{
    struct state *state = context;
    if (log->filtered_count)
        forget_filtered(state, log);
    for (uint32_t device = 1; device <= state->devices.count; device++) {
        struct select_target target = logged_target(log, intern_text(&state->devices, device));
        for (size_t i = 0; target.sm && i < state->registration_count; i++)
            add_registration(state, &state->registrations[i], target, reading);
    }
    for (size_t i = 0; state->registration_count && i < log->event_count + log->filtered_count; i++)
        if (log->events[i].kind == EVENT_LOAD &&
            (log->events[i].result || log->events[i].is_rescued))
            note_failure(&state->libraries, log->events[i].owner);
    state->registration_count = 0;
    intern_release(&state->devices);
    state->devices = (struct intern){0};
    state->log_number++;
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
    struct reading *reading = trial->reading;
    const struct select_target *target = &library->target;
    struct draft draft = {.id = "would_fail", .severity = SEVERITY_RISK, .events = failing};
    buffer_printf(&draft.title, "%s would fail on this GPU (sm_%u), though no load of it failed",
                  findings_library_name(reading, library->owner), target->sm);
    DRAFT_LINE(&draft.evidence, "predicted for %zu of its %zu registered image%s", failing, judged,
               findings_plural(judged));
    image_advice_add_entries(&draft, example, target);
    DRAFT_LINE(&draft.evidence, "file %s", reading_text(reading, library->owner));
    if (advice_rebuild_helps(example, target)) {
        buffer_add_string(&draft.remedy, "If you will need it, ");
        image_advice_add_rebuild(&draft, example, target->sm);
    } else {
        DRAFT_LINE(&draft.remedy, "If you will need it, stop forcing JIT:");
        DRAFT_LINE(&draft.remedy, "unset CUDA_FORCE_PTX_JIT CUDA_FORCE_JIT");
    }
    findings_add(trial->findings, &draft, reading);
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

/* By the registered containers alone, which spares most libraries a scan. Only that tells whether
 * such a container is vacant, or has link inputs to fall back on. */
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

static void judge(struct findings *findings, const struct library *library, uint64_t deadline_ns,
                  struct reading *reading)
{
    const char *path = reading_text(reading, library->owner);
    const char *build_id = reading_text(reading, library->build_id);
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF &&
        (!build_id || strcmp(build_id, build_id_of_file(path).text) == 0) &&
        is_suspect(library, elf, deadline_ns))
        scan_library((struct trial){library, findings, reading}, path, elf);
    elf_end(elf);
    file_close(fd);
}

static void finish(void *context, struct findings *findings, struct reading *reading)
{
    const struct keyed_rows *table = &((const struct state *)context)->libraries;
    const struct library *libraries = table->rows;
    uint64_t deadline_ns = clock_monotonic_ns() + READING_LIMIT_NS;
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < table->count && clock_monotonic_ns() < deadline_ns; i++)
        if (!libraries[i].failed_in_run)
            judge(findings, &libraries[i], deadline_ns, reading);
}

static void release(void *context)
{
    struct state *state = context;
    for (size_t i = 0; i < state->libraries.count; i++)
        free(((struct library *)state->libraries.rows)[i].addresses);
    keyed_rows_release(&state->libraries);
    intern_release(&state->devices);
    free(state->registrations);
}

const struct finding_source would_fail_source = {sizeof(struct state), add_record, add_log, finish,
                                                 release};
