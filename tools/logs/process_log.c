/* Later records add to an event: a look-up belongs to its load, and a pending record is replaced
 * when its call ends. So the file is read twice. The first pass gathers those additions and notes
 * where each event's last record lies. The second parses one event at a time. */
#include "tools/logs/process_log.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cuda/driver_switch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_KEYS = 16384 /* That are remembered for one log, to tell repeats by. */
};

/* The links count from 1 in log->lookups, and 0 is none. */
struct linked_lookup {
    struct lookup lookup;
    uint32_t next;
    bool has_load; /* The second pass has met its load. */
};

struct call {
    uint32_t first_lookup, last_lookup;
    size_t pending_slot; /* Its place in event_offsets, counting from 1, while it is pending. */
};

static const char *describe_devices(const cJSON *driver)
{
    struct buffer text = {0};
    for (const cJSON *device = json_first(driver, LOG_FIELD(devices)); device;) {
        const char *name = name_of(json_string(device, LOG_FIELD(name)));
        const char *arch = json_string(device, LOG_FIELD(arch));
        size_t count = 0;
        for (; device && name_of(json_string(device, LOG_FIELD(name))) == name;
             device = device->next)
            count++;
        buffer_add_string(&text, text.size ? ", " : "");
        if (count > 1)
            buffer_printf(&text, "%zu x ", count);
        buffer_printf(&text, "%s (%s)", name_or(name, "GPU"), name_or(arch, "?"));
    }
    return name_from_buffer(&text);
}

static void read_driver(struct process_log *log, const cJSON *driver)
{
    struct buffer switches = {0};
    JSON_FOR_EACH (item, driver, LOG_FIELD(environment))
        buffer_printf(&switches, "%s%s=%s", switches.size ? " " : "", name_or(item->string, ""),
                      name_or(item->valuestring, ""));
    log->switches = name_from_buffer(&switches);
    log->devices = describe_devices(driver);
    log->driver_version = (unsigned)json_u64(driver, LOG_FIELD(version));
    const cJSON *environment = json_item(driver, LOG_FIELD(environment));
    log->forces_jit = driver_switch_is_on(json_string(environment, "CUDA_FORCE_PTX_JIT")) ||
                      driver_switch_is_on(json_string(environment, "CUDA_FORCE_JIT"));
    log->forbids_jit = driver_switch_is_on(json_string(environment, "CUDA_DISABLE_PTX_JIT")) ||
                       driver_switch_is_on(json_string(environment, "CUDA_DISABLE_JIT"));
}

/* The row for the record's id, or NULL if it has none so far. */
static struct call *find_call(const struct process_log *log, const cJSON *record)
{
    const cJSON *item = json_item(record, LOG_FIELD(id));
    uint64_t id = json_as_u64(item);
    uint32_t number =
        cJSON_IsNumber(item) ? intern_find(&log->calls.keys, view_of(&id, sizeof(id))) : 0;
    return number ? (struct call *)log->calls.rows + number - 1 : NULL;
}

static void note_event(struct process_log *log, const cJSON *record, uint64_t offset)
{
    struct call *call = find_call(log, record);
    size_t slot = call ? call->pending_slot : 0;
    if (slot) {
        call->pending_slot = 0;
        log->pending_count--;
    } else {
        ARRAY_PUSH(log->event_offsets, log->event_count);
        slot = log->event_count;
    }
    log->event_offsets[slot - 1] = offset;
    if (json_is_true(record, LOG_FIELD(pending))) {
        uint64_t id = json_u64(record, LOG_FIELD(id));
        KEYED_ROW(&log->calls, id, struct call)->pending_slot = slot;
        log->pending_count++;
    }
}

static void note_lookup(struct process_log *log, const cJSON *record, uint64_t offset)
{
    uint64_t id = json_u64(record, LOG_FIELD(load));
    struct call *call = KEYED_ROW(&log->calls, id, struct call);
    ARRAY_PUSH(log->lookups, log->lookup_count)->lookup = event_read_lookup(record, offset);
    if (call->last_lookup)
        log->lookups[call->last_lookup - 1].next = (uint32_t)log->lookup_count;
    else
        call->first_lookup = (uint32_t)log->lookup_count;
    call->last_lookup = (uint32_t)log->lookup_count;
}

static void note_record(struct process_log *log, const cJSON *record, uint64_t offset)
{
    enum log_kind kind = event_kind_of(record);
    if (kind < LOG_EVENT_KIND_COUNT) {
        note_event(log, record, offset);
    } else if (kind == LOG_LOOKUP) {
        note_lookup(log, record, offset);
    } else if (kind < LOG_KIND_COUNT) {
        if (!log->records[kind])
            log->records[kind] = cJSON_CreateArray();
        cJSON_AddItemToArray(log->records[kind], cJSON_Duplicate(record, true));
    }
}

/* Whether the line is an event that neither replaces a record nor will be replaced. Most lines are,
 * and since the writer puts `kind` first, the first pass can tell that without parsing them. */
static bool is_lone_event(const struct process_log *log, struct view line)
{
    struct cursor cursor = {.rest = line};
    struct view start = view_of_string("{\"kind\":\""), kind;
    if (log->pending_count || !view_equal(cursor_take(&cursor, start.size), start) ||
        !text_next_field(&cursor.rest, '"', &kind) ||
        view_contains(line, view_of_string(LOG_FIELD(pending))))
        return false;
    for (size_t i = 0; i < LOG_EVENT_KIND_COUNT; i++)
        if (view_equal(kind, view_of_string(log_kind_names[i])))
            return true;
    return false;
}

/* NULL, after adding a problem, if the line is no record. */
static const cJSON *parse_line(struct process_log *log, enum line_status status, struct view line,
                               uint64_t offset)
{
    const cJSON *record = json_parse(line, &log->arena);
    if (json_string(record, LOG_FIELD(kind)))
        return record;
    problems_add(log->problems, log->path, offset,
                 status == LINE_TOO_LONG  ? "a line is longer than 8 MiB; left out"
                 : status == LINE_UNENDED ? "the last line is cut off; left out"
                                          : "a line is damaged; left out");
    return NULL;
}

/* The first pass. Gives whether there was any record. */
static bool index_lines(struct process_log *log)
{
    bool has_record = false, has_line = false;
    const char *fault = NULL;
    enum line_status status = LINE_WHOLE;
    for (uint64_t next = 0; !fault && (status == LINE_WHOLE || status == LINE_TOO_LONG);) {
        struct view line;
        uint64_t offset = next;
        status = line_reader_next(&log->lines, &next, &line);
        if (status == LINE_ERROR) {
            fault = strerror(errno);
        } else if (has_record && status == LINE_WHOLE && is_lone_event(log, line)) {
            *ARRAY_PUSH(log->event_offsets, log->event_count) = offset;
        } else if (line.size || status == LINE_TOO_LONG) {
            const cJSON *record = parse_line(log, status, line, offset);
            has_line = true;
            has_record |= record != NULL;
            if (event_kind_of(record) == LOG_PROCESS && log->records[LOG_PROCESS])
                fault = "several logs were joined, and only the first is read; name their folder";
            else
                note_record(log, record, offset);
        }
    }
    if (fault || (has_line && !has_record))
        problems_add_unreadable(log->problems, log->path, name_or(fault, "not a jitlens log"));
    return has_record;
}

bool process_log_open(struct process_log *log, const struct log_file *file,
                      struct log_problems *problems)
{
    *log = (struct process_log){.path = file->path, .problems = problems, .lines.fd = -1};
    if (file->heading.format > LOG_FORMAT) {
        char message[96];
        snprintf(message, sizeof(message), "log format %" PRIu64 " needs a newer jitlens; skipped",
                 file->heading.format);
        problems_add_unreadable(problems, log->path, message);
        return false;
    }
    log->lines.fd = file_open(log->path, O_RDONLY);
    if (log->lines.fd < 0) {
        problems_add_unreadable(problems, log->path, strerror(errno));
        return false;
    }
    bool has_record = index_lines(log);
    log->heading = log_heading_of(process_log_latest(log, LOG_PROCESS));
    log->heading.is_tool &= !log->event_count; /* Events must belong to a process. */
    log->truncated = log->records[LOG_TRUNCATED] != NULL;
    read_driver(log, process_log_latest(log, LOG_DRIVER));
    return has_record;
}

/* Without jitlens, NVIDIA's cache would have served a repeat, so it spared no cold compile.
 * Compiler programs have no such cache. */
static void note_repeat(struct process_log *log, struct event *event)
{
    const char *key = json_string(event->record, LOG_FIELD(key));
    if (!key || event->is_program)
        return;
    bool is_known = intern_find(&log->keys, view_of_string(key)) != 0;
    if (!is_known && log->keys.count < MOST_KEYS)
        intern_add(&log->keys, view_of_string(key));
    event->is_repeat = is_known && event->cache == CACHE_HIT;
    if (event->is_repeat)
        event->saved_ns = 0;
}

static void read_event(struct process_log *log, const cJSON *record, struct event *event)
{
    const struct call *call = find_call(log, record);
    size_t count = 0;
    for (uint32_t link = call ? call->first_lookup : 0; link; link = log->lookups[link - 1].next) {
        log->lookups[link - 1].has_load = true;
        *ARRAY_PUSH(log->event_lookups, count) = log->lookups[link - 1].lookup;
    }
    event_read(event, record, log->event_lookups, count);
    note_repeat(log, event);
    if (!event->failed_lookup)
        return;
    struct view line;
    line_reader_next(&log->lines, &(uint64_t){event->failed_lookup->offset}, &line);
    const cJSON *stack = json_item(json_parse(line, &log->lookup_arena), LOG_FIELD(stack));
    if (stack)
        event->stack = stack;
}

bool process_log_next(struct process_log *log, struct event *event)
{
    while (log->events_read < log->event_count) {
        struct view line;
        uint64_t offset = log->event_offsets[log->events_read++];
        enum line_status status = line_reader_next(&log->lines, &(uint64_t){offset}, &line);
        const cJSON *record = parse_line(log, status, line, offset);
        if (event_kind_of(record) < LOG_EVENT_KIND_COUNT) {
            read_event(log, record, event);
            return true;
        }
    }
    for (size_t i = 0; i < log->lookup_count; i++)
        if (!log->lookups[i].has_load)
            problems_add(log->problems, log->path, log->lookups[i].lookup.offset,
                         "a look-up names a load that is not in this log; left out");
    return false;
}

const cJSON *process_log_latest(const struct process_log *log, enum log_kind kind)
{
    return cJSON_GetArrayItem(log->records[kind], cJSON_GetArraySize(log->records[kind]) - 1);
}

void process_log_close(struct process_log *log)
{
    for (size_t kind = 0; kind < LOG_KIND_COUNT; kind++)
        cJSON_Delete(log->records[kind]);
    line_reader_close(&log->lines);
    buffer_release(&log->arena);
    buffer_release(&log->lookup_arena);
    keyed_rows_release(&log->calls);
    intern_release(&log->keys);
    free(log->event_offsets);
    free(log->lookups);
    free(log->event_lookups);
}
