#include "tests/fake/compiler.h"

#include "tests/fake/support.h"

#include <cuda.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    COMPILER_SUCCESS = 0,
    COMPILER_FAILURE = 3,
    COMPILER_INTERNAL_ERROR = 4,
    COMPILER_NOT_RUN = 6,
    FIRST_VERSION_WITH_THREADS = 12080
};

struct ptx_compiler {
    struct buffer ptx;
    struct tool_output output;
    bool compiled;
};

static void wait_at_gate(void)
{
    const char *gate = getenv("FAKE_CUDA_GATE");
    struct quiet quiet = quiet_begin();
    while (gate && access(gate, F_OK) != 0)
        usleep(2000);
    quiet_end(quiet);
}

static int compile(const char *via, const struct buffer *ptx, const char *options,
                   struct tool_output *output)
{
    struct record record;
    record_init(&record, "compile");
    record_string(&record, "via", via);
    record_string(&record, "options", options);
    fake_log_record(&record);

    unsigned signal_number = fake_setting("FAKE_CUDA_COMPILE_SIGNAL", 0);
    if (signal_number)
        raise((int)signal_number);
    wait_at_gate();
    bool compiled = toolkit_run("ptxas", view_of_string(options), ptx, 1, ".ptx", output);
    return compiled ? COMPILER_SUCCESS : COMPILER_FAILURE;
}

int __cuda_CallJitEntryPoint(int operation, const struct buffer *ptx, const char *options,
                             struct tool_output *output, long mark, long last_mark)
{
    if (mark != ENTRY_POINT_MARK || last_mark != ENTRY_POINT_MARK)
        abort();
    if (operation != ENTRY_POINT_COMPILE)
        return COMPILER_SUCCESS;
    return compile("entry_point", ptx, options, output);
}

int nvPTXCompilerGetVersion(unsigned *major, unsigned *minor)
{
    unsigned version =
        fake_setting("FAKE_CUDA_COMPILER_VERSION", fake_setting("FAKE_CUDA_VERSION", CUDA_VERSION));
    *major = version / 1000;
    *minor = version % 1000 / 10;
    return COMPILER_SUCCESS;
}

int nvPTXCompilerCreate(struct ptx_compiler **compiler, size_t size, const char *ptx)
{
    *compiler = fake_allocate(sizeof(**compiler));
    buffer_add(&(*compiler)->ptx, view_of(ptx, strnlen(ptx, size)));
    return COMPILER_SUCCESS;
}

int nvPTXCompilerDestroy(struct ptx_compiler **compiler)
{
    buffer_release(&(*compiler)->ptx);
    tool_output_release(&(*compiler)->output);
    free(*compiler);
    *compiler = NULL;
    return COMPILER_SUCCESS;
}

int nvPTXCompilerCompile(struct ptx_compiler *compiler, int count, const char *const *options)
{
    if (fake_setting("FAKE_CUDA_API_FAILS", 0))
        return COMPILER_INTERNAL_ERROR;
    for (int i = 0; i < count; i++) {
        if (strchr(options[i], ' ')) /* The real API does not split an option into words. */
            return COMPILER_FAILURE;
        if (strstr(options[i], "-split-compile") &&
            fake_setting("FAKE_CUDA_VERSION", CUDA_VERSION) < FIRST_VERSION_WITH_THREADS) {
            buffer_add_string(&compiler->output.log,
                              "ptxas fatal   : Unknown option '-split-compile'\n");
            return COMPILER_FAILURE;
        }
    }
    struct buffer joined = {0};
    for (int i = 0; i < count; i++)
        buffer_printf(&joined, "%s%s", i ? " " : "", options[i]);
    tool_output_release(&compiler->output);
    int result = compile("api", &compiler->ptx, buffer_string(&joined), &compiler->output);
    compiler->compiled = result == COMPILER_SUCCESS;
    buffer_release(&joined);
    return result;
}

int nvPTXCompilerGetCompiledProgramSize(struct ptx_compiler *compiler, size_t *size)
{
    *size = compiler->output.cubin.size;
    return compiler->compiled ? COMPILER_SUCCESS : COMPILER_NOT_RUN;
}

int nvPTXCompilerGetCompiledProgram(struct ptx_compiler *compiler, void *cubin)
{
    if (!compiler->compiled)
        return COMPILER_NOT_RUN;
    memcpy(cubin, compiler->output.cubin.data, compiler->output.cubin.size);
    return COMPILER_SUCCESS;
}

static const char *info_log(const struct ptx_compiler *compiler)
{
    return compiler->compiled ? buffer_string(&compiler->output.log) : "";
}

static const char *error_log(const struct ptx_compiler *compiler)
{
    return compiler->compiled ? "" : buffer_string(&compiler->output.log);
}

/* The size counts the NUL, but an empty log has size 0. */
static int get_log_size(const char *text, size_t *size)
{
    *size = *text ? strlen(text) + 1 : 0;
    return COMPILER_SUCCESS;
}

static int get_log(const char *text, char *log)
{
    memcpy(log, text, strlen(text) + 1);
    return COMPILER_SUCCESS;
}

int nvPTXCompilerGetInfoLogSize(struct ptx_compiler *compiler, size_t *size)
{
    return get_log_size(info_log(compiler), size);
}

int nvPTXCompilerGetInfoLog(struct ptx_compiler *compiler, char *log)
{
    return get_log(info_log(compiler), log);
}

int nvPTXCompilerGetErrorLogSize(struct ptx_compiler *compiler, size_t *size)
{
    return get_log_size(error_log(compiler), size);
}

int nvPTXCompilerGetErrorLog(struct ptx_compiler *compiler, char *log)
{
    return get_log(error_log(compiler), log);
}
