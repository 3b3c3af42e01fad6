/* Stores what the output getters of nvJitLink and libNVVM return, and answers them on a hit. An
 * output's part is the size getter's result (32 bits) and size (64 bits), then the bytes that the
 * data getter wrote. There may be more bytes than the size: an empty log has size 0 and a NUL. */
#include "shim/link/step.h"
#include "shim/link/toolkit.h"
#include "shim/watch/print_count.h"
#include "shim/watch/variable_reads.h"

enum {
    SLACK_BYTES = 16,
    UNWRITTEN = 0xff
};

static const char *const part_names[OUTPUT_COUNT] = {"error_log", "info_log", "cubin", "ptx",
                                                     "lto_ir"};

struct answer {
    bool is_known;
    int result;
    size_t size;
    struct view bytes;
};

static bool is_log(enum link_output output)
{
    return output <= OUTPUT_INFO_LOG;
}

static bool ask(const struct link_getter *getter, void *handle, struct buffer *part)
{
    size_t size = 0;
    int result = getter->size(handle, &size);
    buffer_add_u32(part, (uint32_t)result);
    buffer_add_u64(part, size);
    if (result)
        return !part->failed;
    uint8_t *bytes = buffer_extend(part, size + SLACK_BYTES);
    if (!bytes)
        return false;
    memset(bytes, 0, size);
    memset(bytes + size, UNWRITTEN, SLACK_BYTES);
    if (getter->get(handle, bytes) != 0)
        return false;
    size_t unwritten = 0;
    while (unwritten < SLACK_BYTES && bytes[size + SLACK_BYTES - 1 - unwritten] == UNWRITTEN)
        unwritten++;
    buffer_truncate(part, part->size - unwritten);
    return true;
}

void toolkit_before_capture(struct link *link)
{
    struct toolkit_link *self = (struct toolkit_link *)link;
    if (!toolkit_watch(self->library))
        link_bypass(link, REASON_LINK_UNKNOWN_LIBRARY);
    self->prints_before = print_count();
}

enum reason toolkit_capture(struct link *link, struct link_step *step)
{
    const struct toolkit_link *self = (struct toolkit_link *)link;
    if (print_count() != self->prints_before)
        return REASON_LINK_PRINTED;
    if (self->library->is_altered) /* By another link, meanwhile. */
        return REASON_LASTING_OPTION;
    unsigned wanted = step->request.action == LINK_COMPLETE ? self->wanted_outputs : 0;
    struct buffer parts[OUTPUT_COUNT] = {0};
    struct entry entry = {0};
    struct buffer variables = {0};
    bool ok = variable_reads_note(&variables);
    entry_add_part(&entry, LINK_VARIABLES_PART, buffer_view(&variables));
    for (unsigned i = 0; ok && i < OUTPUT_COUNT; i++) {
        const struct link_getter *getter = &self->library->getters[i];
        if (!getter->size || !getter->get || !(is_log(i) || wanted & 1U << i))
            continue;
        ok = ask(getter, link->handle, &parts[i]);
        entry_add_part(&entry, part_names[i], buffer_view(&parts[i]));
    }
    struct cursor cubin = {.rest = buffer_view(&parts[OUTPUT_CUBIN])};
    cursor_take(&cubin, sizeof(uint32_t) + sizeof(uint64_t));
    enum reason reason =
        ok ? link_set_entry(step, &entry, cubin.rest) : REASON_LINK_OUTPUT_UNREADABLE;
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        buffer_release(&parts[i]);
    buffer_release(&variables);
    return reason;
}

static struct answer recorded(const struct link_step *step, enum link_output output)
{
    struct answer answer = {0};
    if (!step)
        return answer;
    struct cursor cursor = {.rest = entry_part(&step->entry, part_names[output])};
    answer.result = (int)cursor_u32(&cursor);
    answer.size = cursor_u64(&cursor);
    answer.bytes = cursor.rest;
    answer.is_known = !cursor.failed;
    return answer;
}

static size_t log_bytes(const struct toolkit_link *self)
{
    size_t total = 0;
    for (unsigned i = 0; is_log(i); i++) {
        size_t size = 0;
        if (self->library->getters[i].size)
            self->library->getters[i].size(self->link.handle, &size);
        total += size;
    }
    return total;
}

/* Asking for an output that a link lacks can add an error to its log. So at first we store only the
 * output that the options imply, and add another to the entry here, when a program asks for it. */
static int learn_size(struct toolkit_link *self, const struct call *call, enum link_output output,
                      size_t *size)
{
    struct link *link = &self->link;
    size_t before = log_bytes(self);
    if (link_is_complete(link))
        toolkit_before_capture(link);
    int result = CALL_REAL(call, nvvmGetProgramLogSize)(link->handle, size);
    if (log_bytes(self) != before)
        link_bypass(link, REASON_LINK_IRREGULAR_CALL);
    if (!size || !link_is_complete(link))
        return result;
    const struct link_step *step = &link->steps[link->step_count - 1];
    if (recorded(step, output).is_known)
        return result;
    for (unsigned i = 0; i < OUTPUT_COUNT; i++)
        if (i == output || recorded(step, i).is_known)
            self->wanted_outputs |= 1U << i;
    link_store_again(link);
    return result;
}

int toolkit_get_size(struct link *link, const struct call *call, enum link_output output,
                     void *handle, size_t *size)
{
    struct answer answer = recorded(link ? link_deferred_step(link) : NULL, output);
    if (answer.is_known && size) {
        if (!answer.result)
            *size = answer.size;
        return answer.result;
    }
    int failure = link ? link_catch_up(link, call) : 0;
    if (failure)
        return failure;
    if (link && !link->bypass)
        return learn_size((struct toolkit_link *)link, call, output, size);
    return CALL_REAL(call, nvvmGetProgramLogSize)(handle, size);
}

int toolkit_get(struct link *link, const struct call *call, enum link_output output, void *handle,
                void *out)
{
    struct answer answer = recorded(link ? link_deferred_step(link) : NULL, output);
    bool exists = answer.is_known && !answer.result;
    if (exists && out) {
        memcpy(out, answer.bytes.data, answer.bytes.size);
        return 0;
    }
    /* Programs pass NULL for an empty log. The real handle's log is empty too, so it can answer. */
    bool needs_replay = link && !(exists && is_log(output) && answer.size == 0);
    int failure = needs_replay ? link_catch_up(link, call) : 0;
    if (failure)
        return failure;
    int result = CALL_REAL(call, nvvmGetProgramLog)(handle, out);
    if (result && needs_replay && !is_log(output))
        link_bypass(link, REASON_LINK_IRREGULAR_CALL);
    return result;
}
