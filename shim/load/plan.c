#include "shim/load/plan.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/image/driver_age.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    LARGE_FILE_BYTES = 128 * 1024
};

static const size_t max_file_bytes = (size_t)1 << 31;

static void predict(struct plan *plan, const struct select_target *target)
{
    for (size_t i = 0; target->sm && i < plan->input_count; i++) {
        struct plan_input *input = &plan->inputs[i];
        input->selection = select_entry(&input->image, target);
        if (i == 0 || verdict_is_graver(input->selection.verdict, plan->verdict)) {
            plan->decisive = input;
            plan->verdict = input->selection.verdict;
        }
    }
}

static void forget_inputs(struct plan *plan)
{
    while (plan->input_count)
        image_release(&plan->inputs[--plan->input_count].image);
    plan->decisive = NULL;
    plan->verdict = VERDICT_UNKNOWN;
}

static enum reason add_pointer(struct plan *plan, const void *pointer)
{
    struct image_wrapper wrapper = {pointer, NULL};
    image_unwrap(pointer, &wrapper);
    struct plan_input *input = ARRAY_PUSH(plan->inputs, plan->input_count);
    return input ? image_parse_pointer(&input->image, wrapper.container) : REASON_OUT_OF_MEMORY;
}

static enum reason finish(struct plan *plan, enum reason reason, const struct select_target *target)
{
    if (reason)
        forget_inputs(plan);
    predict(plan, target);
    return reason;
}

enum reason plan_memory(struct plan *plan, const void *image, const struct select_target *target)
{
    struct image_wrapper wrapper = {image, NULL};
    image_unwrap(image, &wrapper);
    plan->address = wrapper.container;
    enum reason reason = finish(plan, add_pointer(plan, wrapper.container), target);
    if (reason || !wrapper.link_inputs || !wrapper.link_inputs[0] ||
        (plan->inputs->image.entry_count && plan->verdict != VERDICT_NO_BINARY))
        return reason;

    forget_inputs(plan);
    plan->needs_link = true;
    for (const void *const *input = wrapper.link_inputs; *input && !reason; input++)
        reason = add_pointer(plan, *input);
    return finish(plan, reason, target);
}

static enum reason add_bytes(struct plan *plan, struct view bytes,
                             const struct select_target *target)
{
    struct plan_input *input = ARRAY_PUSH(plan->inputs, plan->input_count);
    return finish(plan, input ? image_parse(&input->image, bytes) : REASON_OUT_OF_MEMORY, target);
}

/* A large file is mapped, so that a prediction reads only its headers. */
static struct view map_large_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < LARGE_FILE_BYTES)
        return (struct view){0};
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    void *data = fd >= 0 && fstat(fd, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    file_close(fd);
    return data == MAP_FAILED ? (struct view){0} : view_of(data, (size_t)status.st_size);
}

enum reason plan_file(struct plan *plan, const char *path, const struct select_target *target)
{
    struct view mapped = path ? map_large_file(path) : (struct view){0};
    if (mapped.data) {
        enum reason reason = add_bytes(plan, mapped, target);
        munmap((void *)mapped.data, mapped.size);
        if (plan->verdict != VERDICT_PTX_JIT && !plan_is_too_new(plan))
            return reason;
        forget_inputs(plan);
    }
    /* Read a copy, so that the file cannot change between making the key and compiling. */
    if (!path || !file_read(path, max_file_bytes, &plan->file))
        return REASON_UNREADABLE_FILE;
    return add_bytes(plan, buffer_view(&plan->file), target);
}

enum reason plan_why_unknown(const struct plan *plan)
{
    enum doubt doubt = plan->decisive ? plan->decisive->selection.doubt : DOUBT_NONE;
    return doubt && doubt != DOUBT_UNKNOWN_KIND ? REASON_UNCERTAIN_CHOICE : REASON_UNKNOWN_IMAGE;
}

bool plan_may_serve(const struct plan *plan, const struct select_target *target)
{
    /* We link with cuLinkAddData, which like nvJitLink may take PTX over inexact SASS. */
    struct select_target linker = *target;
    linker.may_prefer_ptx = true;
    for (size_t i = 0; i < plan->input_count; i++) {
        const struct plan_input *input = &plan->inputs[i];
        const struct image_entry *entry = input->selection.entry;
        if (!entry || !select_may_replace(entry) ||
            (plan->needs_link && select_entry(&input->image, &linker).entry != entry))
            return false;
        if (input->selection.verdict == VERDICT_PTX_JIT &&
            driver_age_needed(entry, target->driver_version))
            return false;
    }
    return true;
}

void plan_release(struct plan *plan)
{
    forget_inputs(plan);
    free(plan->inputs);
    buffer_release(&plan->file);
}
