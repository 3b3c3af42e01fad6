#include "common/compile/ptxas.h"

#include "common/base/array.h"
#include "common/base/digest.h"
#include "common/base/filter.h"
#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>

/* From "Cuda compilation tools, release 13.0, V13.0.88". */
static bool read_version(const char *text, struct ptx_compiler *compiler)
{
    const char *mark = strstr(text, "ptxas") ? strstr(text, ", V") : NULL;
    struct view rest = view_of_string(mark ? mark + strlen(", V") : NULL);
    struct view version;
    struct view field;
    uint64_t major;
    uint64_t minor;
    if (!text_next_word(&rest, &version) || version.size > 16)
        return false;
    snprintf(compiler->name, sizeof(compiler->name), "ptxas %.*s", (int)version.size,
             (const char *)version.data);
    if (!text_next_field(&version, '.', &field) || !text_parse_u64(field, &major) ||
        !text_next_field(&version, '.', &field) || !text_parse_u64(field, &minor))
        return false;
    compiler->cuda_version = (unsigned)(major * 1000 + minor * 10);
    return true;
}

bool ptxas_identify(struct ptx_compiler *compiler, const char *path)
{
    *compiler = (struct ptx_compiler){.path = realpath(path, NULL), .is_program = true};
    struct buffer output = {0};
    struct buffer errors = {0};
    char option[] = "--version";
    bool ok =
        compiler->path &&
        filter_run((char *[]){compiler->path, option, NULL}, (struct view){0}, &output, &errors) &&
        read_version(buffer_string(&output), compiler);
    struct build_id of_file = ok ? build_id_of_file(compiler->path) : (struct build_id){0};
    /* The file may be a wrapper, which stays as it is while the toolkit behind it changes. */
    buffer_add_string(&output, of_file.text);
    if (*of_file.text && !output.failed)
        snprintf(compiler->id.text, sizeof(compiler->id.text), "%s",
                 digest_to_text(digest_of(buffer_view(&output))).text);
    buffer_release(&output);
    buffer_release(&errors);
    if (!*compiler->id.text)
        ptx_compiler_release(compiler);
    return compiler->path != NULL;
}

enum reason ptxas_run(const struct ptx_compiler *compiler, struct view ptx, char **options,
                      size_t count, struct ptx_output *output)
{
    char files[][24] = {"-o", "/proc/self/fd/1", "/proc/self/fd/0"};
    /* Options come with the image, and a program, unlike the driver's library, would write files.
     */
    for (size_t i = 0; i < count; i++)
        if (strchr(options[i], '/'))
            return REASON_UNKNOWN_OPTION;
    char **argv = calloc(count + ARRAY_COUNT(files) + 2, sizeof(*argv));
    if (!argv)
        return REASON_OUT_OF_MEMORY;
    argv[0] = compiler->path;
    memcpy(argv + 1, options, count * sizeof(*argv));
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        argv[1 + count + i] = files[i];
    bool ok = filter_run(argv, ptx, &output->cubin, &output->info_log) &&
              view_starts_with(buffer_view(&output->cubin), view_of_string("\177ELF"));
    free(argv);
    if (!ok)
        buffer_add(&output->error_log, buffer_view(&output->info_log));
    return ok ? REASON_NONE : REASON_COMPILE_FAILED;
}
