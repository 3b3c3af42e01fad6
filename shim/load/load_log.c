#include "shim/load/load_log.h"

#include "common/base/text.h"
#include "common/cuda/nvidia_cache.h"
#include "shim/engine/engine.h"

#include <stdio.h>

enum {
    MEASURE_BUDGET_NS = 20 * 1000 * 1000,
    CUDA_13 = 13000
};

static const char *const reuse_names[] = {[REUSE_AVAILABLE] = "available",
                                          [REUSE_COMPATIBLE] = "compatible",
                                          [REUSE_REFUSED] = "refused",
                                          [REUSE_RESCUED] = "rescued"};

static void record_entry(struct record *record, const struct image_entry *entry)
{
    record_string(record, LOG_FIELD(kind), image_kind_name(entry->kind));
    record_string(record, LOG_FIELD(arch), image_arch_text(entry->kind, entry->arch).text);
    record_number(record, LOG_FIELD(bytes), entry->size_bytes);
    if (entry->kind == CODE_PTX) {
        char isa[24];
        snprintf(isa, sizeof(isa), "%u.%u", entry->isa_major, entry->isa_minor);
        record_string(record, LOG_FIELD(isa), isa);
    }
}

/* What can make an entry too new for a driver before CUDA 13, as its header tells. */
static void record_age(struct record *record, const struct image_entry *entry)
{
    if (entry->cubin_layout)
        record_number(record, LOG_FIELD(layout), entry->cubin_layout);
    if (entry->packing == PACKING_ZSTD)
        record_bool(record, LOG_FIELD(zstd), true);
}

static void record_plan(struct record *record, const struct plan *plan, unsigned driver_version)
{
    if (plan->input_count == 0)
        return;
    record_string(record, LOG_FIELD(format),
                  plan->needs_link ? "relocatable" : image_format_name(plan->inputs->image.format));

    size_t index = 0;
    size_t chosen = SIZE_MAX;
    record_begin_array(record, LOG_FIELD(entries));
    for (size_t input = 0; input < plan->input_count; input++) {
        const struct image *image = &plan->inputs[input].image;
        for (size_t i = 0; i < image->entry_count; i++, index++) {
            record_begin_object(record, NULL);
            record_entry(record, &image->entries[i]);
            if (driver_version < CUDA_13)
                record_age(record, &image->entries[i]);
            if (plan->needs_link)
                record_number(record, LOG_FIELD(input), input);
            record_end_object(record);
            if (plan->decisive && plan->decisive->selection.entry == &image->entries[i])
                chosen = index;
        }
    }
    record_end_array(record);
    if (chosen != SIZE_MAX)
        record_number(record, LOG_FIELD(chosen), chosen);
}

static void record_verdict(struct record *record, const struct load *load)
{
    bool is_deferred = request_is_library(load->request) && load->event.result == CUDA_SUCCESS;
    struct driver_answer answer = {.result = load->event.result,
                                   .is_final = load->event.is_finished && !is_deferred,
                                   .compiled = load->driver_jit == DRIVER_JIT_COMPILED};
    record_string(record, LOG_FIELD(predicted), verdict_name(load->plan.verdict));
    record_string(record, LOG_FIELD(verdict),
                  verdict_name(verdict_settle(load->plan.verdict, answer).verdict));
    if (is_deferred)
        record_bool(record, LOG_FIELD(deferred), true);
    record_string(record, LOG_FIELD(driver_jit), driver_jit_names[load->driver_jit]);
}

void load_log(struct load *load)
{
    const struct owner *owner = load->plan.address ? owner_of(load->plan.address) : NULL;
    if (owner)
        load->event.owner = owner;

    struct record record;
    event_start_record(&load->event, &record);
    if (owner)
        record_number(&record, LOG_FIELD(address), (uintptr_t)load->plan.address - owner->base);
    if (request_is_file(load->request))
        record_string(&record, LOG_FIELD(file), load->request->source);
    record_plan(&record, &load->plan, load->target.driver_version);
    if (load->target.sm)
        record_string(&record, LOG_FIELD(device),
                      image_arch_text(CODE_SASS, (struct arch){.sm = load->target.sm}).text);
    if (load->device >= 0 && !request_is_library(load->request))
        record_number(&record, LOG_FIELD(device_index), (uint64_t)load->device);
    record_verdict(&record, load);
    record_string(&record, LOG_FIELD(reuse), reuse_names[load->reuse]);
    record_string(&record, LOG_FIELD(reuse_compiler), load->reuse ? load->other_compiler : NULL);
    if (load->threads)
        record_number(&record, LOG_FIELD(threads), load->threads);
    if (load->setup_ns)
        record_number(&record, LOG_FIELD(setup_ns), load->setup_ns);
    log_writer_append(engine.log, &record);
}

void load_log_driver_cache(bool driver_compiled)
{
    static atomic_uint described, measured;
    bool measures = driver_compiled && engine_is_first_time(&measured);
    if (!engine_is_first_time(&described) && !measures)
        return;

    struct nvidia_cache cache;
    nvidia_cache_find(&cache);
    struct record record;
    record_init(&record, log_kind_names[LOG_DRIVER_CACHE]);
    record_string(&record, LOG_FIELD(path), cache.path);
    record_number(&record, LOG_FIELD(limit_bytes), cache.limit_bytes);
    if (switches_get().cache_disabled)
        record_bool(&record, LOG_FIELD(disabled), true);
    else if (!cache.is_disabled)
        record_bool(&record, LOG_FIELD(writable), cache.is_writable);
    if (*cache.filesystem.name) {
        record_string(&record, LOG_FIELD(filesystem), cache.filesystem.name);
        record_bool(&record, LOG_FIELD(network), cache.filesystem.is_network);
    }
    if (measures && cache.is_writable) {
        nvidia_cache_measure(&cache, MEASURE_BUDGET_NS);
        record_number(&record, LOG_FIELD(used_bytes), cache.used_bytes);
    }
    log_writer_append(engine.log, &record);
    nvidia_cache_release(&cache);
}

/* Adds each option as one part, together with the values that follow it after spaces. */
static void add_options(struct miss_request *request, struct view options)
{
    for (struct view option; text_next_word(&options, &option);) {
        struct view rest = options;
        for (struct view word; text_next_word(&rest, &word) && word.data[0] != '-'; options = rest)
            option.size = (size_t)(word.data - option.data) + word.size;
        miss_add_digest(request, MISS_OPTION, option, digest_of(option));
    }
}

static void add_entry(struct miss_request *request, const struct image_entry *entry)
{
    miss_add(request, MISS_SOURCE, NULL, entry->stored);
    add_options(request, entry->options);
}

/* Takes the next kernel's name off *cubin, from the name of that kernel's constant bank. */
static bool next_kernel(struct view *cubin, struct view *name)
{
    static const char bank[] = ".nv.constant0.";
    const uint8_t *found =
        cubin->size ? memmem(cubin->data, cubin->size, bank, strlen(bank)) : NULL;
    return found &&
           view_slice(*cubin, (size_t)(found - cubin->data) + strlen(bank),
                      cubin->size - (size_t)(found - cubin->data) - strlen(bank), cubin) &&
           text_next_field(cubin, '\0', name);
}

/* Names an image by its shared library and its kernels. A shared library holds many images, and
 * their addresses change from build to build. */
static void add_place_in_library(struct miss_request *request, const struct owner *owner,
                                 struct view cubin)
{
    struct buffer label = {0};
    struct buffer identity = {0};
    buffer_add_string(&identity, owner->path);
    for (struct view kernel; next_kernel(&cubin, &kernel);) {
        if (!label.size) {
            buffer_printf(&label, "the PTX in %s with ", basename(owner->path));
            buffer_add(&label, kernel);
        }
        buffer_add_sized(&identity, kernel);
    }
    if (label.size)
        miss_add(request, MISS_NAME, buffer_string(&label), buffer_view(&identity));
    miss_add_build(request, owner->id.text);
    buffer_release(&label);
    buffer_release(&identity);
}

/* PTX on the heap gets no name, since its caller may load many unrelated programs. */
static void add_name(struct miss_request *request, const struct load *load)
{
    const struct owner *owner = load->plan.address ? owner_of(load->plan.address) : NULL;
    if (request_is_file(load->request))
        miss_add_text(request, MISS_NAME, load->request->source);
    else if (owner && owner->path)
        add_place_in_library(request, owner, entry_part(&load->served, PTX_PART_CUBIN));
}

void load_describe(const struct load *load, const struct ptx_job *job, struct miss_request *request)
{
    *request = (struct miss_request){.kind = "ptx", .name_is_outside_key = true};
    miss_add_compiler(request, job->compiler->name, job->compiler->id.text);
    miss_add_text(request, MISS_TARGET,
                  image_arch_text(CODE_SASS, (struct arch){.sm = job->sm}).text);
    add_options(request, view_of_string(job->options));
    if (!load->plan.needs_link)
        add_entry(request, job->entry);
    for (size_t i = 0; load->plan.needs_link && i < load->plan.input_count; i++)
        add_entry(request, load->plan.inputs[i].selection.entry);
    add_name(request, load);
}
