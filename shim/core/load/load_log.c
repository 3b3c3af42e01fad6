#include "shim/core/load/load_log.h"

#include "shim/core/engine.h"

#include <stdio.h>

static const char *const reuse_names[] = {[REUSE_AVAILABLE] = "available",
                                          [REUSE_COMPATIBLE] = "compatible",
                                          [REUSE_REFUSED] = "refused",
                                          [REUSE_RESCUED] = "rescued"};

static void record_entry(struct record *record, const struct image_entry *entry)
{
    record_string(record, "kind", image_kind_name(entry->kind));
    record_string(record, "arch", image_arch_text(entry->kind, entry->arch).text);
    record_number(record, "bytes", entry->size_bytes);
    if (entry->kind == CODE_PTX) {
        char isa[24];
        snprintf(isa, sizeof(isa), "%u.%u", entry->isa_major, entry->isa_minor);
        record_string(record, "isa", isa);
    }
}

static void record_plan(struct record *record, const struct plan *plan)
{
    if (plan->input_count == 0)
        return;
    record_string(record, "format",
                  plan->needs_link ? "relocatable" : image_format_name(plan->inputs->image.format));

    size_t index = 0;
    size_t chosen = SIZE_MAX;
    record_begin_array(record, "entries");
    for (size_t input = 0; input < plan->input_count; input++) {
        const struct image *image = &plan->inputs[input].image;
        for (size_t i = 0; i < image->entry_count; i++, index++) {
            record_begin_object(record, NULL);
            record_entry(record, &image->entries[i]);
            if (plan->needs_link)
                record_number(record, "input", input);
            record_end_object(record);
            if (plan->decisive && plan->decisive->selection.entry == &image->entries[i])
                chosen = index;
        }
    }
    record_end_array(record);
    if (chosen != SIZE_MAX)
        record_number(record, "chosen", chosen);
}

static void record_verdict(struct record *record, const struct load *load)
{
    bool is_deferred = request_is_library(load->request) && load->event.result == CUDA_SUCCESS;
    struct driver_answer answer = {.result = load->event.result,
                                   .is_final = load->event.is_finished && !is_deferred,
                                   .compiled = load->driver_compiled};
    record_string(record, "predicted", verdict_name(load->plan.verdict));
    record_string(record, "verdict",
                  verdict_name(verdict_settle(load->plan.verdict, answer).verdict));
    if (is_deferred)
        record_bool(record, "deferred", true);
    record_string(record, "driver_jit", load->driver_jit);
}

void load_log(struct load *load)
{
    const struct owner *holder = load->plan.address ? owner_of(load->plan.address) : NULL;
    if (holder)
        load->event.owner = holder;

    struct record record;
    event_start_record(&load->event, &record);
    if (holder)
        record_number(&record, "address", (uintptr_t)load->plan.address - holder->base);
    if (request_is_file(load->request))
        record_string(&record, "file", load->request->source);
    record_plan(&record, &load->plan);
    if (load->target.sm)
        record_string(&record, "device",
                      image_arch_text(CODE_SASS, (struct arch){.sm = load->target.sm}).text);
    if (load->device >= 0 && !request_is_library(load->request))
        record_number(&record, "device_index", (uint64_t)load->device);
    record_verdict(&record, load);
    record_string(&record, "reuse", reuse_names[load->reuse]);
    record_string(&record, "reuse_compiler", load->reuse ? load->other_compiler : NULL);
    if (load->threads)
        record_number(&record, "threads", load->threads);
    if (load->setup_ns)
        record_number(&record, "setup_ns", load->setup_ns);
    log_writer_append(engine.log, &record);
}
