#include "common/compile/ptx_compiler.h"

#include "common/base/array.h"
#include "common/host/library.h"
#include "common/host/subprocess.h"

#include <stdatomic.h>
#include <stdlib.h>

/* nvPTXCompiler.h, which not every toolkit installs. Each function returns 0 for success. */
struct ptx_compiler_api {
    void *handle;
    bool is_usable; /* Not if it is too old to have these functions, or is another driver's. */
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

#define SYMBOL(name)                                                   \
    {                                                                  \
        "nvPTXCompiler" #name, offsetof(struct ptx_compiler_api, name) \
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

void ptx_compiler_release(struct ptx_compiler *compiler)
{
    if (compiler->memory)
        free(compiler->memory->api);
    free(compiler->memory);
    free(compiler->path);
    free(compiler->driver_path);
    *compiler = (struct ptx_compiler){0};
}

bool ptx_compiler_is_of_release(void *handle, unsigned cuda_version)
{
    int (*get_version)(unsigned *, unsigned *) = library_symbol(handle, "nvPTXCompilerGetVersion");
    unsigned major = 0;
    unsigned minor = 0;
    return get_version && get_version(&major, &minor) == 0 &&
           major * 1000 + minor * 10 == cuda_version;
}

static bool bind(const struct ptx_compiler *compiler, struct ptx_compiler_api *api)
{
    struct object object;
    api->handle = library_open(compiler->path, 0);
    if (!api->handle || !library_object(api->handle, &object) ||
        strcmp(build_id_of_loaded(&object).text, compiler->id.text) != 0)
        return false;
    api->is_usable = library_bind(api->handle, symbols, ARRAY_COUNT(symbols), api) &&
                     (compiler->is_named_for_driver ||
                      ptx_compiler_is_of_release(api->handle, compiler->cuda_version));
    return true;
}

/* Takes no lock, since it enters the dynamic loader. If threads race, the first result is kept. */
void *ptx_compiler_load(const struct ptx_compiler *compiler)
{
    if (ptx_compiler_is_program(compiler))
        return NULL;
    struct ptx_compiler_memory *memory = compiler->memory;
    struct ptx_compiler_api *none = NULL;
    struct ptx_compiler_api *api = memory->api ? NULL : calloc(1, sizeof(*api));
    if (api && !(bind(compiler, api) && atomic_compare_exchange_strong(&memory->api, &none, api)))
        free(api);
    return memory->api ? memory->api->handle : NULL;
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

static enum reason compile(const struct ptx_compiler_api *api, struct view ptx, char **options,
                           size_t count, struct ptx_output *output)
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
    if (!ptx_compiler_load(compiler) || !compiler->memory->api->is_usable)
        return REASON_COMPILER_UNAVAILABLE;
    return compile(compiler->memory->api, ptx, options, count, output);
}

static enum reason run_program(const struct ptx_compiler *compiler, struct view ptx, char **options,
                               size_t count, struct ptx_output *output)
{
    char files[][24] = {"-o", "/proc/self/fd/1", "/proc/self/fd/0"};
    /* The options come from the image. With a path in one, ptxas could write to any file. */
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
    bool ok = subprocess_run(argv, ptx, &output->cubin, &output->info_log) &&
              view_starts_with(buffer_view(&output->cubin), view_of_string("\177ELF"));
    free(argv);
    if (!ok)
        buffer_add(&output->error_log, buffer_view(&output->info_log));
    return ok ? REASON_NONE : REASON_COMPILE_FAILED;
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
        reason = (ptx_compiler_is_program(compiler) ? run_program : run_library)(
            compiler, ptx, words, count, output);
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
