#include "shim/link/link_log.h"

#include "common/base/text.h"
#include "shim/engine/engine.h"

static void record_inputs(const struct link *link, struct record *record)
{
    record_begin_array(record, LOG_FIELD(inputs));
    for (size_t i = 0; i < link->step_count; i++) {
        const struct link_request *request = &link->steps[i].request;
        if (request->action == LINK_VERIFY || request->action == LINK_COMPLETE)
            continue;
        record_begin_object(record, NULL);
        record_string(record, LOG_FIELD(kind), request->type_name ? request->type_name : "other");
        record_string(record, request->action == LINK_ADD_FILE ? LOG_FIELD(file) : LOG_FIELD(name),
                      request->name);
        if (link->steps[i].size_bytes)
            record_number(record, LOG_FIELD(bytes), link->steps[i].size_bytes);
        record_end_object(record);
    }
    record_end_array(record);
}

static void record_needs(const struct link *link, struct record *record)
{
    record_begin_array(record, LOG_FIELD(needs));
    for (size_t i = 0; i + 1 < link->step_count; i++)
        record_string(record, NULL, digest_to_text(link->steps[i].key).text);
    record_end_array(record);
}

void link_log(struct link *link)
{
    struct record record;
    event_start_record(&link->event, &record);
    record_string(&record, LOG_FIELD(compiler), link->compiler);
    record_string(&record, LOG_FIELD(name), link->step_count ? link->steps->request.name : NULL);
    record_begin_array(&record, LOG_FIELD(options));
    struct view rest = buffer_view(&link->options);
    for (struct view option; text_next_field(&rest, '\0', &option);)
        record_text(&record, NULL, option);
    record_end_array(&record);
    record_inputs(link, &record);
    if (link->event.is_finished && link_is_complete(link))
        record_needs(link, &record);
    log_writer_append(engine.log, &record);
}

void link_log_pending(struct link *link)
{
    if (link->is_announced || link->has_failed)
        return;
    link->is_announced = true;
    if (link->bypass)
        outcome_bypass(&link->event.outcome, link->bypass);
    link_log(link);
}

/* Many programs give all their inputs one name, so repeats are numbered. */
static void add_source(struct miss_request *request, const struct link_step *steps, size_t index)
{
    struct view name = view_of_string(steps[index].request.name);
    size_t number = 1;
    for (size_t i = 0; i < index; i++)
        number += view_equal(view_of_string(steps[i].request.name), name);
    struct buffer label = {0};
    buffer_add(&label, name);
    if (name.size && number > 1)
        buffer_printf(&label, " (%zu)", number);
    miss_add_digest(request, MISS_SOURCE, buffer_view(&label), steps[index].content);
    buffer_release(&label);
}

void link_describe(const struct link *link, struct miss_request *request)
{
    *request =
        (struct miss_request){.kind = link->adapter->entry_kind, .name_is_outside_key = true};
    miss_add_compiler(request, link->version ? link->version : link->compiler, link->identity);
    miss_add_text(request, MISS_NAME, link->steps->request.name);
    miss_add_options(request, buffer_view(&link->options), "-arch=");
    if (link->adapter->add_miss_parts)
        link->adapter->add_miss_parts(link, request);
    for (size_t i = 0; i < link->step_count; i++)
        if (link->steps[i].size_bytes)
            add_source(request, link->steps, i);
}
