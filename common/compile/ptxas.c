#include "common/compile/ptxas.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/host/subprocess.h"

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
    *compiler = (struct ptx_compiler){.path = realpath(path, NULL),
                                      .memory = calloc(1, sizeof(*compiler->memory))};
    struct buffer output = {0};
    struct buffer errors = {0};
    char option[] = "--version";
    bool ok = compiler->path && compiler->memory &&
              subprocess_run((char *[]){compiler->path, option, NULL}, (struct view){0}, &output,
                             &errors) &&
              read_version(buffer_string(&output), compiler);
    struct build_id of_file = ok ? build_id_of_file(compiler->path) : (struct build_id){0};
    /* The id covers the version text too: the file may be a wrapper around a changing toolkit. */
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
