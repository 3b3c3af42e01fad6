#include "common/compile/ptx_job.h"

#include "common/base/clock.h"
#include "common/base/text.h"

enum {
    FIRST_SM_WITH_SUFFIX = 90,
    SMALLEST_BYTES_PER_THREAD = 4096
};

static bool has_option(struct view options, const char *short_name, const char *long_name)
{
    for (struct view word; text_next_word(&options, &word);) {
        struct view name;
        text_next_field(&word, '=', &name);
        if (view_equal(name, view_of_string(short_name)) ||
            view_equal(name, view_of_string(long_name)))
            return true;
    }
    return false;
}

void ptx_job_key_entry(struct key *key, const struct image_entry *entry)
{
    key_add_number(key, "kind", entry->kind);
    key_add_number(key, "packing", entry->packing);
    key_add_number(key, "debug", entry->debug);
    key_add(key, "entry options", entry->options);
    key_add_digested(key, "entry", entry->stored, entry->has_digest ? &entry->digest : NULL);
}

enum reason ptx_job_keys(const struct ptx_job *job, struct ptx_keys *keys)
{
    struct view options = job->entry->options;
    if (has_option(options, "-c", "--compile-only"))
        return REASON_RELOCATABLE_CODE;
    if (has_option(options, "-optf", "--options-file") ||
        view_contains(options, view_of_string("\"")))
        return REASON_UNKNOWN_OPTION;

    struct key key;
    key_init(&key, "ptx input 1");
    key_add_number(&key, "sm", job->sm);
    key_add_string(&key, "options", job->options);
    ptx_job_key_entry(&key, job->entry);
    bool ok = key_finish(&key, &keys->input);
    if (ok && job->compiler) {
        key_init(&key, "ptx 2");
        key_add_string(&key, "compiler", job->compiler->id.text);
        key_add(&key, "input", digest_view(&keys->input));
        ok = key_finish(&key, &keys->result);
    }
    return ok ? REASON_NONE : REASON_OUT_OF_MEMORY;
}

unsigned ptx_job_useful_threads(const struct image_entry *entry)
{
    return (unsigned)(entry->size_bytes / SMALLEST_BYTES_PER_THREAD) + 1;
}

/* More threads change neither the machine code nor the log, but they reorder debug information. */
unsigned ptx_job_threads(const struct ptx_job *job)
{
    struct view options = job->entry->options;
    bool needs_one = job->compiler->memory->refuses_threads || job->entry->debug ||
                     has_option(view_of_string(job->options), "-g", "--device-debug") ||
                     has_option(options, "-g", "--device-debug") ||
                     has_option(options, "-split-compile", "--split-compile");
    return needs_one ? 1 : job->threads;
}

/* Spells the options as the driver does. On sm_90 it targets sm_90a, whatever the PTX asks for. */
static void spell_options(const struct ptx_job *job, struct buffer *options)
{
    buffer_printf(options, "--gpu-name=sm_%u%s %s ", job->sm,
                  job->sm >= FIRST_SM_WITH_SUFFIX ? "a" : "", job->options);
    buffer_add(options, job->entry->options);
    if (job->verbose)
        buffer_add_string(options, " --verbose");
    if (ptx_job_threads(job) > 1)
        buffer_printf(options, " --split-compile=%u", job->threads);
}

static enum reason make_entry(const struct ptx_job *job, const struct ptx_output *output,
                              uint64_t compile_ns, struct entry *result)
{
    struct entry entry = {.kind = "ptx",
                          .compiler = job->compiler->name,
                          .label = job->label,
                          .compile_ns = compile_ns};
    entry_add_part(&entry, PTX_PART_CUBIN, buffer_view(&output->cubin));
    entry_add_part(&entry, job->verbose ? PTX_PART_VERBOSE_LOG : PTX_PART_LOG,
                   buffer_view(&output->info_log));
    return entry_copy(result, &entry) ? REASON_NONE : REASON_OUT_OF_MEMORY;
}

static enum reason run_compiler(const struct ptx_job *job, struct view ptx,
                                struct ptx_output *output)
{
    struct buffer options = {0};
    spell_options(job, &options);
    enum reason reason =
        options.failed ? REASON_OUT_OF_MEMORY
                       : ptx_compiler_run(job->compiler, ptx, buffer_string(&options), output);
    buffer_release(&options);
    return reason;
}

/* Compilers before CUDA 12.8, as in drivers 535 and 550, refuse --split-compile at once. */
static enum reason run_with_accepted_options(const struct ptx_job *job, struct view ptx,
                                             struct ptx_output *output)
{
    bool asks_for_threads = ptx_job_threads(job) > 1;
    enum reason reason = run_compiler(job, ptx, output);
    if (!reason || !asks_for_threads ||
        !view_contains(buffer_view(&output->error_log), view_of_string("split-compile")))
        return reason;
    job->compiler->memory->refuses_threads = true;
    ptx_output_release(output);
    return run_compiler(job, ptx, output);
}

enum reason ptx_job_compile(const struct ptx_job *job, struct entry *result, struct buffer *errors)
{
    uint64_t start_ns = clock_monotonic_ns();
    struct buffer ptx = {0};
    struct ptx_output output = {0};
    enum reason reason = image_unpack(job->entry, &ptx);
    if (!reason)
        reason = run_with_accepted_options(job, buffer_view(&ptx), &output);
    if (!reason)
        reason = make_entry(job, &output, clock_monotonic_ns() - start_ns, result);
    if (errors)
        buffer_add(errors, buffer_view(&output.error_log));
    ptx_output_release(&output);
    buffer_release(&ptx);
    return reason;
}
