#include "tools/report/process_log.h"

#include "common/base/array.h"
#include "common/base/driver_switch.h"
#include "common/base/file.h"
#include "tools/findings/findings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

/* What is needed only while a log is being read. */
struct parse {
    struct process_log *log;
    struct reading *reading;
    uint64_t offset; /* Of the line in hand. */
    size_t record_count;
    bool is_joined; /* Another process's log begins at that line. */
    struct intern ids;
    uint32_t *event_of_id; /* By the id's number, less 1. */
    size_t id_count;
};

static void add_separated(struct buffer *text, const char *separator, const char *part)
{
    if (text->size)
        buffer_add_string(text, separator);
    buffer_add_string(text, part);
}

static struct log_heading heading_of(const cJSON *record, struct reading *reading)
{
    for (const cJSON *word = json_first_in(record, "argv"); word; word = word->next)
        add_separated(&reading->scratch, " ", word->valuestring);
    if (!reading->scratch.size)
        buffer_add_string(&reading->scratch, json_string_in(record, "exe"));
    return (struct log_heading){
        .format = json_u64(json_item_in(record, "format")),
        .start_us = json_u64(json_item_in(record, "start_us")),
        .pid = json_u64(json_item_in(record, "pid")),
        .rank = json_u64(json_item_in(record, "rank")),
        .has_rank = cJSON_IsNumber(json_item_in(record, "rank")),
        .host = reading_name(reading, json_string_in(record, "host")),
        .run = reading_name(reading, json_string_in(record, "run")),
        .command = reading_name_scratch(reading),
    };
}

static name_id describe_devices(const cJSON *record, struct reading *reading)
{
    const cJSON *device = json_first_in(record, "devices");
    while (device) {
        const char *name = json_string_in(device, "name");
        const char *arch = json_string_in(device, "arch");
        size_t count = 0;
        for (; device; device = device->next, count++)
            if (count &&
                !view_equal(view_of_string(json_string_in(device, "name")), view_of_string(name)))
                break;
        add_separated(&reading->scratch, ", ", "");
        if (count > 1)
            buffer_printf(&reading->scratch, "%zu x ", count);
        buffer_printf(&reading->scratch, "%s (%s)", name ? name : "GPU", arch ? arch : "?");
    }
    return reading_name_scratch(reading);
}

static bool switch_is_on(const cJSON *environment, const char *name)
{
    return driver_switch_is_on(json_string_in(environment, name));
}

static void read_driver(struct process_log *log, const cJSON *record, struct reading *reading)
{
    log->driver_version = json_u64(json_item_in(record, "version"));
    log->devices = describe_devices(record, reading);
    for (const cJSON *item = json_first_in(record, "environment"); item; item = item->next) {
        add_separated(&reading->scratch, " ", item->string);
        buffer_printf(&reading->scratch, "=%s", item->valuestring ? item->valuestring : "");
    }
    log->switches = reading_name_scratch(reading);
    const cJSON *environment = json_item_in(record, "environment");
    log->forces_jit = switch_is_on(environment, "CUDA_FORCE_PTX_JIT") ||
                      switch_is_on(environment, "CUDA_FORCE_JIT");
    log->forbids_jit = switch_is_on(environment, "CUDA_DISABLE_PTX_JIT") ||
                       switch_is_on(environment, "CUDA_DISABLE_JIT");
}

/* The event that a record with this `id` replaces, or else a new one. NULL without memory. */
static struct event *event_for(struct parse *parse, const cJSON *id)
{
    struct process_log *log = parse->log;
    if (cJSON_IsNumber(id)) {
        uint64_t value = json_u64(id);
        uint32_t number = intern_add(&parse->ids, view_of(&value, sizeof(value)));
        if (number && number <= parse->id_count)
            return &log->events[parse->event_of_id[number - 1]];
        uint32_t *index = number ? ARRAY_PUSH(parse->event_of_id, parse->id_count) : NULL;
        if (!index)
            return NULL;
        *index = (uint32_t)log->event_count;
    }
    return ARRAY_PUSH(log->events, log->event_count);
}

static bool link_lookup(struct parse *parse, struct lookups *lookups, name_id kernel,
                        const cJSON *record)
{
    struct process_log *log = parse->log;
    struct kernel_link *link = ARRAY_PUSH(log->kernels, log->kernel_count);
    if (!link)
        return false;
    link->name = kernel ? kernel : reading_name(parse->reading, json_string_in(record, "api"));
    link->start_us = json_u64(json_item_in(record, "start_us"));
    link->elapsed_us = json_u64(json_item_in(record, "elapsed_ns")) / 1000;
    if (!kernel) {
        link->next = lookups->first_other;
        lookups->first_other = (uint32_t)log->kernel_count;
        return true;
    }
    if (lookups->last_kernel)
        log->kernels[lookups->last_kernel - 1].next = (uint32_t)log->kernel_count;
    else
        lookups->first_kernel = (uint32_t)log->kernel_count;
    lookups->last_kernel = (uint32_t)log->kernel_count;
    return true;
}

static void complain(const struct parse *parse, const char *message)
{
    reading_complain(parse->reading, parse->log->path, parse->offset, message);
}

static void read_lookup(struct parse *parse, const cJSON *record)
{
    uint64_t id = json_u64(json_item_in(record, "load"));
    uint32_t number = intern_find(&parse->ids, view_of(&id, sizeof(id)));
    if (!number || number > parse->id_count) {
        complain(parse, "a look-up names a load that is not in this log; left out");
        return;
    }
    struct event *load = &parse->log->events[parse->event_of_id[number - 1]];
    name_id kernel = event_add_lookup(load, record, parse->offset, parse->reading);
    if (!link_lookup(parse, &load->lookups, kernel, record))
        parse->reading->out_of_memory = true;
}

static void keep_line(struct parse *parse, struct buffer *copy, struct view line)
{
    buffer_truncate(copy, 0);
    buffer_add(copy, line);
    parse->reading->out_of_memory |= copy->failed;
}

/* False when the line is not a record. */
static bool read_record(struct parse *parse, struct view line)
{
    struct process_log *log = parse->log;
    const cJSON *record = json_line_parse(line, &parse->reading->arena);
    const char *kind = json_string_in(record, "kind");
    if (!kind)
        return false;

    enum event_kind event_kind = event_kind_from_name(kind);
    if (event_kind != EVENT_KIND_COUNT) {
        struct event *event = event_for(parse, json_item_in(record, "id"));
        if (event)
            event_read(event, event_kind, record, parse->offset, parse->reading);
        parse->reading->out_of_memory |= !event;
    } else if (strcmp(kind, "lookup") == 0) {
        read_lookup(parse, record);
    } else if (strcmp(kind, "process") == 0 && log->process_line.size) {
        parse->is_joined = true;
    } else if (strcmp(kind, "process") == 0) {
        log->heading = heading_of(record, parse->reading);
        keep_line(parse, &log->process_line, line);
    } else if (strcmp(kind, "driver") == 0) {
        read_driver(log, record, parse->reading);
        keep_line(parse, &log->driver_line, line);
    } else if (strcmp(kind, "truncated") == 0) {
        log->truncated = true;
    }
    if (parse->reading->findings)
        findings_add_record(parse->reading->findings, kind, record, parse->reading);
    parse->record_count++;
    return true;
}

/* Gives the number of lines that held anything. */
static size_t read_lines(struct parse *parse)
{
    size_t line_count = 0;
    uint64_t next = 0;
    while (!parse->is_joined && !reading_ran_out_of_memory(parse->reading)) {
        struct view line;
        parse->offset = next;
        enum line_status status = line_reader_next(&parse->log->lines, &next, &line);
        if (status == LINE_ERROR)
            reading_reject(parse->reading, parse->log->path, strerror(errno));
        else if (status == LINE_TOO_LONG)
            complain(parse, "a line is longer than 8 MiB; left out");
        else if (line.size && !read_record(parse, line))
            complain(parse, status == LINE_UNENDED ? "the last line is cut off; left out"
                                                   : "a line is damaged; left out");
        line_count += line.size || status == LINE_TOO_LONG;
        if (status != LINE_WHOLE && status != LINE_TOO_LONG)
            break;
    }
    return line_count;
}

bool process_log_read(struct process_log *log, const char *path, struct reading *reading)
{
    *log = (struct process_log){.path = path, .lines.fd = file_open(path, O_RDONLY)};
    if (log->lines.fd < 0) {
        reading_reject(reading, path, strerror(errno));
        return false;
    }
    struct parse parse = {.log = log, .reading = reading};
    if (read_lines(&parse) && !parse.record_count)
        reading_reject(reading, path, "not a jitlens log");
    if (parse.is_joined)
        reading_reject(reading, path,
                       "several logs were joined, and only the first is read; name their folder");
    intern_release(&parse.ids);
    free(parse.event_of_id);

    for (size_t i = 0; i < log->event_count; i++)
        event_settle(&log->events[i], reading);
    return parse.record_count > 0;
}

bool process_log_peek(const char *path, struct reading *reading, struct log_heading *heading)
{
    struct line_reader lines = {.fd = file_open(path, O_RDONLY)};
    if (lines.fd < 0)
        return false;
    uint64_t offset = 0;
    struct view line;
    line_reader_next(&lines, &offset, &line);
    const cJSON *record = json_line_parse(line, &reading->arena);
    const char *kind = json_string_in(record, "kind");
    bool is_process = kind && strcmp(kind, "process") == 0;
    *heading = is_process ? heading_of(record, reading) : (struct log_heading){0};
    line_reader_release(&lines);
    file_close(lines.fd);
    return true;
}

struct view process_log_line(struct process_log *log, uint64_t offset, struct reading *reading)
{
    struct view line;
    uint64_t next = offset;
    line_reader_next(&log->lines, &next, &line);
    if (!line.size)
        reading_complain(reading, log->path, offset, "a record could not be read a second time");
    return line;
}

const cJSON *process_log_record(struct process_log *log, const struct event *event,
                                struct reading *reading)
{
    return json_line_parse(process_log_line(log, event->offset, reading), &reading->arena);
}

const cJSON *process_log_stack(struct process_log *log, const struct event *event,
                               struct reading *reading)
{
    if (!event->has_stack && !event->lookups.result)
        return NULL;
    uint64_t offset = event->lookups.result ? event->lookups.failure_offset : event->offset;
    struct view line = process_log_line(log, offset, reading);
    const cJSON *stack = json_item_in(json_line_parse(line, &reading->arena), "stack");
    return cJSON_IsArray(stack) ? stack : NULL;
}

void process_log_release(struct process_log *log)
{
    line_reader_release(&log->lines);
    file_close(log->lines.fd);
    buffer_release(&log->process_line);
    buffer_release(&log->driver_line);
    free(log->events);
    free(log->kernels);
}

void process_log_describe(struct buffer *out, const struct log_heading *heading,
                          const struct reading *reading)
{
    if (heading->has_rank)
        buffer_printf(out, "rank %" PRIu64 ", ", heading->rank);
    buffer_printf(out, "pid %" PRIu64, heading->pid);
    if (heading->host)
        buffer_printf(out, " on %s", reading_text(reading, heading->host));
    if (heading->command)
        buffer_printf(out, ": %s", reading_text(reading, heading->command));
}
