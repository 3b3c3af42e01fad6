#include "common/compile/ptx_compiler.h"

#include "common/base/array.h"
#include "common/base/library.h"
#include "common/compile/ptxas.h"

#include <stdio.h>
#include <stdlib.h>

/* nvPTXCompiler.h, which not every toolkit installs. Each function returns 0 for success. */
struct api {
    int (*Create)(void **session, size_t size, const char *ptx);
    int (*Compile)(void *session, int count, char **options);
    int (*Destroy)(void **session);
    int (*GetCompiledProgramSize)(void *session, size_t *size);
    int (*GetCompiledProgram)(void *session, void *bytes);
    int (*GetInfoLogSize)(void *session, size_t *size);
    int (*GetInfoLog)(void *session, void *bytes);
    int (*GetErrorLogSize)(void *session, size_t *size);
    int (*GetErrorLog)(void *session, void *bytes);
};

#define SYMBOL(name)                                      \
    {                                                     \
        "nvPTXCompiler" #name, offsetof(struct api, name) \
    }
static const struct library_symbol symbols[] = {
    SYMBOL(Create),
    SYMBOL(Compile),
    SYMBOL(Destroy),
    SYMBOL(GetCompiledProgramSize),
    SYMBOL(GetCompiledProgram),
    SYMBOL(GetInfoLogSize),
    SYMBOL(GetInfoLog),
    SYMBOL(GetErrorLogSize),
    SYMBOL(GetErrorLog),
};

static bool try_beside(struct ptx_compiler *compiler, const char *driver_path, const char *suffix)
{
    struct buffer path = {0};
    buffer_add(&path, view_of(driver_path, (size_t)(strrchr(driver_path, '/') - driver_path)));
    buffer_printf(&path, "/libnvidia-ptxjitcompiler%s", suffix);
    compiler->id = build_id_of_file(buffer_string(&path));
    if (*compiler->id.text && !path.failed)
        compiler->path = (char *)path.data;
    else
        buffer_release(&path);
    return compiler->path != NULL;
}

bool ptx_compiler_find(struct ptx_compiler *compiler, const char *driver_path,
                       unsigned driver_version)
{
    *compiler = (struct ptx_compiler){.cuda_version = driver_version};
    char *resolved = realpath(driver_path, NULL);
    if (!resolved)
        return false;
    /* libcuda.so.580.178.04 goes with the compiler of that very version, wherever .so.1 points. */
    const char *suffix = strstr(strrchr(resolved, '/'), ".so.");
    bool found = (suffix && try_beside(compiler, resolved, suffix)) ||
                 try_beside(compiler, resolved, ".so.1");
    free(resolved);
    if (found)
        snprintf(compiler->name, sizeof(compiler->name), "%s", basename(compiler->path));
    return found;
}

void ptx_compiler_release(struct ptx_compiler *compiler)
{
    free(compiler->path);
    *compiler = (struct ptx_compiler){0};
}

void *ptx_compiler_load(const struct ptx_compiler *compiler)
{
    void *handle = compiler->path && !compiler->is_program ? library_open(compiler->path, 0) : NULL;
    struct object object;
    if (!handle || !library_object(handle, &object))
        return NULL;
    struct build_id loaded = build_id_of_object(&object);
    if (!*loaded.text)
        loaded = build_id_of_file(compiler->path);
    return strcmp(loaded.text, compiler->id.text) == 0 ? handle : NULL;
}

static bool fetch(void *session, int (*get_size)(void *, size_t *), int (*get)(void *, void *),
                  struct buffer *out)
{
    size_t size = 0;
    if (get_size(session, &size) != 0)
        return false;
    uint8_t *bytes = buffer_extend(out, size);
    return bytes && (size == 0 || get(session, bytes) == 0);
}

static bool fetch_log(void *session, int (*get_size)(void *, size_t *), int (*get)(void *, void *),
                      struct buffer *log)
{
    bool ok = fetch(session, get_size, get, log);
    buffer_truncate(log, ok ? strlen(buffer_string(log)) : 0);
    return ok;
}

static enum reason compile(const struct api *api, struct view ptx, char **options, size_t count,
                           struct ptx_output *output)
{
    void *session = NULL;
    if (api->Create(&session, ptx.size, (const char *)ptx.data) != 0)
        return REASON_COMPILE_FAILED;
    bool ok =
        api->Compile(session, (int)count, options) == 0 &&
        fetch(session, api->GetCompiledProgramSize, api->GetCompiledProgram, &output->cubin) &&
        fetch_log(session, api->GetInfoLogSize, api->GetInfoLog, &output->info_log) &&
        output->cubin.size > 0;
    if (!ok)
        fetch_log(session, api->GetErrorLogSize, api->GetErrorLog, &output->error_log);
    api->Destroy(&session);
    return ok ? REASON_NONE : REASON_COMPILE_FAILED;
}

static enum reason run_library(const struct ptx_compiler *compiler, struct view ptx, char **options,
                               size_t count, struct ptx_output *output)
{
    struct api api;
    void *handle = ptx_compiler_load(compiler);
    if (!handle || !library_bind(handle, symbols, ARRAY_COUNT(symbols), &api))
        return REASON_COMPILER_UNAVAILABLE;
    return compile(&api, ptx, options, count, output);
}

enum reason ptx_compiler_run(const struct ptx_compiler *compiler, struct view ptx,
                             const char *options, struct ptx_output *output)
{
    enum reason reason = REASON_OUT_OF_MEMORY;
    char *text = strdup(options);
    char **words = calloc(strlen(options) / 2 + 1, sizeof(*words));
    if (text && words) {
        size_t count = 0;
        char *rest = text;
        for (char *word; (word = strtok_r(rest, " \t\r\n", &rest));)
            words[count++] = word;
        reason =
            (compiler->is_program ? ptxas_run : run_library)(compiler, ptx, words, count, output);
    }
    free(words);
    free(text);
    return reason;
}

void ptx_output_release(struct ptx_output *output)
{
    buffer_release(&output->cubin);
    buffer_release(&output->info_log);
    buffer_release(&output->error_log);
}
