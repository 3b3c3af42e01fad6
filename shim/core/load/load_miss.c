#include "shim/core/load/load_miss.h"

#include "common/base/text.h"

/* A value that follows its option after a blank belongs to it. */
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

/* Takes the next kernel's name off *cubin. Each has a constant bank that is named for it. */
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

/* A library holds many images, and their addresses move from build to build. Their kernels'
 * names tell them apart. */
static void add_place_in_library(struct miss_request *request, const struct owner *holder,
                                 struct view cubin)
{
    struct buffer label = {0};
    struct buffer identity = {0};
    buffer_add_string(&identity, holder->path);
    for (struct view kernel; next_kernel(&cubin, &kernel);) {
        if (!label.size) {
            buffer_printf(&label, "the PTX in %s with ", basename(holder->path));
            buffer_add(&label, kernel);
        }
        buffer_add_sized(&identity, kernel);
    }
    if (label.size)
        miss_add(request, MISS_NAME, buffer_string(&label), buffer_view(&identity));
    miss_add_build(request, holder->id.text);
    buffer_release(&label);
    buffer_release(&identity);
}

/* PTX on the heap has no name: whoever loads it may load anything. */
static void add_name(struct miss_request *request, const struct load *load)
{
    const struct owner *holder = load->plan.address ? owner_of(load->plan.address) : NULL;
    if (request_is_file(load->request))
        miss_add_text(request, MISS_NAME, load->request->source);
    else if (holder && holder->path)
        add_place_in_library(request, holder, entry_part(&load->served, PTX_PART_CUBIN));
}

void load_explain_miss(struct load *load, const struct ptx_job *job)
{
    struct miss_request request = {.kind = "ptx", .name_is_outside_key = true};
    miss_add_compiler(&request, job->compiler->name, job->compiler->id.text);
    miss_add_text(&request, MISS_TARGET,
                  image_arch_text(CODE_SASS, (struct arch){.sm = job->sm}).text);
    add_options(&request, view_of_string(job->options));
    if (!load->plan.needs_link)
        add_entry(&request, job->entry);
    for (size_t i = 0; load->plan.needs_link && i < load->plan.input_count; i++)
        add_entry(&request, load->plan.inputs[i].selection.entry);
    add_name(&request, load);
    miss_explain(&load->event, &request);
}
