#include "shim/link/input.h"

#include "common/base/file.h"

#include <elf.h>
#include <sys/uio.h>
#include <unistd.h>

#define FATBIN_MAGIC 0xba55ed50U
#define FATBIN_WRAPPER_MAGIC 0x466243b1U
#define LTO_IR_MAGIC 0x7f4e43edU
#define LARGEST_FILE_BYTES ((size_t)1 << 30)
#define SMALLEST_PAGE_BYTES 4096U

bool input_is_unterminated(struct view data)
{
    return data.size && !memchr(data.data, '\0', data.size);
}

/* Programs commonly pass PTX with its strlen, and the libraries then read the next byte. */
__attribute__((no_sanitize("address"))) static bool is_followed_by_nul(struct view data)
{
    const uint8_t *end = data.data + data.size;
    if ((uintptr_t)end % SMALLEST_PAGE_BYTES)
        return *end == '\0';
    uint8_t next = 1;
    struct iovec local = {&next, 1};
    struct iovec remote = {(void *)end, 1};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1 && next == '\0';
}

static bool elf_fits(struct view data)
{
    Elf64_Ehdr header;
    struct view table;
    if (data.size < sizeof(header))
        return false;
    memcpy(&header, data.data, sizeof(header));
    return view_slice(data, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize,
                      &table) &&
           view_slice(data, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize, &table);
}

static bool is_self_contained(struct view data, bool is_file)
{
    struct view entries;
    uint64_t magic = view_integer(data, 0, 4);
    if (data.size < 16 || magic == FATBIN_WRAPPER_MAGIC ||
        view_starts_with(data, view_of_string("!<thin>")))
        return false;
    if (magic == FATBIN_MAGIC)
        return view_slice(data, view_integer(data, 6, 2), view_integer(data, 8, 8), &entries);
    if (view_starts_with(data, view_of_string(ELFMAG)))
        return elf_fits(data);
    return is_file || !input_is_unterminated(data) || is_followed_by_nul(data);
}

/* An input of no stated type must have one of these formats, or it could be an index of files. */
static bool has_known_format(struct view data)
{
    uint64_t magic = view_integer(data, 0, 4);
    return magic == FATBIN_MAGIC || magic == LTO_IR_MAGIC ||
           view_starts_with(data, view_of_string(ELFMAG)) ||
           view_starts_with(data, view_of_string("!<arch>")) ||
           view_contains(view_of(data.data, strnlen((const char *)data.data, data.size)),
                         view_of_string(".version"));
}

enum reason input_prepare(struct link_step *step, bool reads_past_size)
{
    struct link_request *request = &step->request;
    if (request->action == LINK_VERIFY || request->action == LINK_COMPLETE)
        return REASON_NONE;
    bool is_file = request->action == LINK_ADD_FILE;
    if (is_file) {
        if (!request->name || !file_read(request->name, LARGEST_FILE_BYTES, &step->data))
            return REASON_UNREADABLE_FILE;
        request->data = buffer_view(&step->data);
        step->size_bytes = step->data.size;
    }
    if (!request->data.data || !request->data.size)
        return REASON_NULL_IMAGE;
    if (request->is_untyped && !has_known_format(request->data))
        return REASON_LINK_OPEN_INPUT;
    return !reads_past_size || is_self_contained(request->data, is_file) ? REASON_NONE
                                                                         : REASON_LINK_OPEN_INPUT;
}

bool input_file_is_unchanged(const struct link_request *request)
{
    struct buffer now = {0};
    bool is_same = file_read(request->name, LARGEST_FILE_BYTES, &now) &&
                   view_equal(buffer_view(&now), request->data);
    buffer_release(&now);
    return is_same;
}
