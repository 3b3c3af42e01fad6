#include "common/compile/input.h"

#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    INPUT_VERSION = 1,
    COMPRESSION_LEVEL = 1
};

/* A string is its bytes with their NUL, or nothing for NULL, behind a u64 size. */
static void put_string(struct buffer *out, const char *text)
{
    buffer_add_sized(out, view_of(text, text ? strlen(text) + 1 : 0));
}

static const char *take_string(struct cursor *in)
{
    struct view text = cursor_sized(in);
    in->failed |= text.size && text.data[text.size - 1] != '\0';
    return text.size && !in->failed ? (const char *)text.data : NULL;
}

static char *copy_string(struct cursor *in)
{
    const char *text = take_string(in);
    char *copy = text ? strdup(text) : NULL;
    in->failed |= text && !copy;
    return copy;
}

static void put_strings(struct buffer *out, const struct nvrtc_strings *strings)
{
    buffer_add_u64(out, strings->count);
    for (size_t i = 0; i < strings->count; i++)
        put_string(out, strings->items[i]);
}

static void copy_strings(struct cursor *in, struct nvrtc_strings *strings)
{
    for (uint64_t left = cursor_u64(in); left && !in->failed; left--) {
        const char *text = take_string(in);
        in->failed |= !nvrtc_strings_add(strings, 1, &text);
    }
}

/* Older inputs end before these fields, so a reader treats them and what follows as optional. */
static void put_modes(struct buffer *out)
{
    struct number_modes modes = number_modes_of_thread();
    buffer_add_u64(out, modes.floating_point);
    put_string(out, modes.locale);
}

static void take_modes(struct cursor *in, struct number_modes *modes)
{
    if (!in->rest.size)
        return;
    modes->floating_point = cursor_u64(in);
    modes->locale = take_string(in);
}

/* Releases `fields`. */
static bool pack(const char *part, struct buffer *fields, const struct entry *result,
                 struct entry *made)
{
    size_t room = ZSTD_compressBound(fields->size);
    void *frame = fields->failed ? NULL : malloc(room);
    size_t size =
        frame ? ZSTD_compress(frame, room, fields->data, fields->size, COMPRESSION_LEVEL) : 0;
    struct entry entry = {INPUT_KIND, result->compiler, result->label,
                          .compile_ns = result->compile_ns};
    entry_add_part(&entry, part, view_of(frame, size));
    *made = (struct entry){0};
    bool ok = frame && !ZSTD_isError(size) && entry_copy(made, &entry);
    free(frame);
    buffer_release(fields);
    return ok;
}

static bool unpack(struct view frame, struct buffer *fields)
{
    uint64_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    uint8_t *out = size <= 2 * IMAGE_MAX_UNPACKED_BYTES ? buffer_extend(fields, size) : NULL;
    return out && ZSTD_decompress(out, size, frame.data, frame.size) == size;
}

bool input_of_ptx(const struct ptx_job *job, const struct entry *result, struct entry *made)
{
    const struct image_entry *entry = job->entry;
    const uint32_t numbers[] = {
        INPUT_VERSION,    job->sm,          entry->arch.sm, (uint8_t)entry->arch.suffix,
        entry->isa_major, entry->isa_minor, entry->debug,   entry->packing};
    struct buffer fields = {0};
    buffer_add(&fields, view_of(numbers, sizeof(numbers)));
    buffer_add_u64(&fields, entry->size_bytes);
    put_string(&fields, job->options);
    buffer_add_sized(&fields, entry->options);
    buffer_add_sized(&fields, entry->stored);
    put_modes(&fields);
    return pack("ptx", &fields, result, made);
}

static bool read_ptx(struct cursor *in, struct input *input)
{
    struct image_entry *entry = &input->ptx_entry;
    input->ptx.entry = entry;
    input->ptx.sm = cursor_u32(in);
    entry->kind = CODE_PTX;
    entry->arch.sm = cursor_u32(in);
    entry->arch.suffix = (char)cursor_u32(in);
    entry->isa_major = cursor_u32(in);
    entry->isa_minor = cursor_u32(in);
    entry->debug = cursor_u32(in);
    entry->packing = cursor_u32(in);
    entry->size_bytes = cursor_u64(in);
    input->ptx.options = take_string(in);
    entry->options = cursor_sized(in);
    entry->stored = cursor_sized(in);
    take_modes(in, &input->modes);
    return input->ptx.options && entry->packing <= PACKING_ZSTD;
}

static bool is_absolute(const char *name)
{
    return name && *name == '/';
}

static enum name_on_disk find_on_disk(const char *name)
{
    if (!is_absolute(name))
        return NAME_NOT_ON_DISK;
    if (access(name, F_OK) == 0)
        return NAME_OF_FILE;
    char *folder = strndup(name, (size_t)(strrchr(name, '/') - name));
    bool has_folder = folder && access(folder, F_OK) == 0;
    free(folder);
    return has_folder ? NAME_IN_FOLDER : NAME_NOT_ON_DISK;
}

bool input_of_nvrtc(const struct nvrtc_input *input, const struct entry *result, struct entry *made)
{
    const struct nvrtc_request *request = &input->request;
    struct buffer fields = {0};
    buffer_add_u32(&fields, INPUT_VERSION);
    put_string(&fields, input->library);
    put_string(&fields, input->working_folder);
    put_strings(&fields, &input->variables);
    put_string(&fields, request->source);
    put_string(&fields, request->name);
    put_strings(&fields, &request->headers);
    put_strings(&fields, &request->header_names);
    put_strings(&fields, &request->expressions);
    put_strings(&fields, &request->options);
    put_modes(&fields);
    buffer_add_u32(&fields, find_on_disk(request->name));
    return pack("nvrtc", &fields, result, made);
}

static bool read_nvrtc(struct cursor *in, struct nvrtc_input *input, struct number_modes *modes)
{
    struct nvrtc_request *request = &input->request;
    input->library = copy_string(in);
    input->working_folder = copy_string(in);
    copy_strings(in, &input->variables);
    request->source = copy_string(in);
    request->name = copy_string(in);
    copy_strings(in, &request->headers);
    copy_strings(in, &request->header_names);
    copy_strings(in, &request->expressions);
    copy_strings(in, &request->options);
    take_modes(in, modes);
    if (in->rest.size && is_absolute(request->name))
        input->on_disk = cursor_u32(in);
    return input->library && request->source &&
           request->headers.count == request->header_names.count;
}

bool input_read(struct input *input, const struct entry *entry)
{
    *input = (struct input){.is_nvrtc = entry_part(entry, "nvrtc").data != NULL};
    struct view frame = entry_part(entry, input->is_nvrtc ? "nvrtc" : "ptx");
    if (strcmp(entry->kind, INPUT_KIND) != 0 || !frame.data || !unpack(frame, &input->fields))
        return false;
    struct cursor in = {.rest = buffer_view(&input->fields)};
    return cursor_u32(&in) == INPUT_VERSION &&
           (input->is_nvrtc ? read_nvrtc(&in, &input->nvrtc, &input->modes)
                            : read_ptx(&in, input)) &&
           !in.failed;
}

void input_release(struct input *input)
{
    nvrtc_request_release(&input->nvrtc.request);
    nvrtc_strings_release(&input->nvrtc.variables);
    free(input->nvrtc.library);
    free(input->nvrtc.working_folder);
    buffer_release(&input->fields);
}
