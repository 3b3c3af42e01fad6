#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/library.h"
#include "common/compile/nvrtc_variables.h"
#include "tools/commands.h"
#include "tools/warm/replay_log.h"
#include "tools/warm/worker.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <nvrtc.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTIONS(X)      \
    X(nvrtcCreateProgram) \
    X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_MEMBER(name) __typeof__(name) *name;
struct api {
    FUNCTIONS(AS_MEMBER)
};

#define AS_SYMBOL(name) {#name, offsetof(struct api, name)},
static const struct library_symbol symbols[] = {FUNCTIONS(AS_SYMBOL)};

/* An upgrade may have removed the file. Its major version is then sought as a program would. */
static void *open_library(const char *path)
{
    static const char stem[] = "libnvrtc.so.";
    const char *name = basename(path);
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (handle || strncmp(name, stem, strlen(stem)) != 0)
        return handle;
    char soname[32];
    snprintf(soname, sizeof(soname), "%s%lu", stem, strtoul(name + strlen(stem), NULL, 10));
    return dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
}

static void print_first_error(const struct api *api, nvrtcProgram program)
{
    size_t size = 0;
    char *log = api->nvrtcGetProgramLogSize(program, &size) ? NULL : calloc(size + 1, 1);
    if (log && !api->nvrtcGetProgramLog(program, log)) {
        const char *error = strstr(log, "error");
        puts(error ? error : log);
    }
    free(log);
}

static bool compile(const struct api *api, const struct nvrtc_request *request,
                    nvrtcProgram *failed)
{
    nvrtcProgram program = NULL;
    nvrtcResult result = api->nvrtcCreateProgram(&program, request->source, request->name,
                                                 (int)request->headers.count,
                                                 (const char *const *)request->headers.items,
                                                 (const char *const *)request->header_names.items);
    for (size_t i = 0; !result && i < request->expressions.count; i++)
        result = api->nvrtcAddNameExpression(program, request->expressions.items[i]);
    if (!result)
        result = api->nvrtcCompileProgram(program, (int)request->options.count,
                                          (const char *const *)request->options.items);
    if (result)
        *failed = program;
    return !result;
}

/* A result that found headers below the working folder may hold only there. So if the program's is
 * gone, a folder without headers comes first, and then this one, for a project that has moved. */
static bool compile_in(const struct api *api, const struct nvrtc_input *input, const char *neutral)
{
    nvrtcProgram failed = NULL;
    bool ok = false;
    if (input->working_folder && chdir(input->working_folder) == 0) {
        ok = compile(api, &input->request, &failed);
    } else {
        int here = file_open(".", O_PATH);
        ok = (chdir(neutral) == 0 && compile(api, &input->request, &failed)) ||
             (fchdir(here) == 0 && compile(api, &input->request, &failed));
        file_close(here);
    }
    if (!ok && failed)
        print_first_error(api, failed);
    return ok;
}

static bool replay(const struct input *input, const char *library, const char *neutral)
{
    struct api api;
    void *handle = open_library(library);
    if (!handle || !library_bind(handle, symbols, ARRAY_COUNT(symbols), &api)) {
        printf("%s is no NVRTC that loads here; name one with --nvrtc\n", library);
        return false;
    }
    return number_modes_adopt(input->modes) && compile_in(&api, &input->nvrtc, neutral);
}

/* The arguments are the library, the offset and size of the input in standard input, the folder of
 * a stand-in, and a folder without headers. */
int worker_run_nvrtc(char **arguments)
{
    static struct input input;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!arguments[0] || !arguments[1] || !arguments[2] || !arguments[3] || !arguments[4])
        return EXIT_BAD_INPUT;
    struct parcel_place place = {STDIN_FILENO, strtoull(arguments[1], NULL, 10),
                                 strtoull(arguments[2], NULL, 10)};
    if (!task_read_input(place, &input) || !input.is_nvrtc)
        return EXIT_CHECK_FAILED;
    stand_in_rename(arguments[3], input.nvrtc.request.name);
    return replay(&input, arguments[0], arguments[4]) ? EXIT_FINE : EXIT_CHECK_FAILED;
}

/* NVRTC opens its builtins by name. */
static bool add_to_search_path(const char *library)
{
    const char *slash = strrchr(library, '/');
    const char *old = getenv("LD_LIBRARY_PATH");
    struct buffer path = {0};
    if (slash)
        buffer_printf(&path, "%.*s%s%s", (int)(slash - library), library, old && *old ? ":" : "",
                      old ? old : "");
    bool ok = !slash || (!path.failed && setenv("LD_LIBRARY_PATH", buffer_string(&path), 1) == 0);
    buffer_release(&path);
    return ok;
}

static bool run_child(const struct agenda *agenda, const struct task *task, const char *library,
                      struct stand_in *stand_in, const char *output_path)
{
    char offset[24];
    char size[24];
    snprintf(offset, sizeof(offset), "%" PRIu64, task->input.offset);
    snprintf(size, sizeof(size), "%" PRIu64, task->input.size_bytes);
    char *argv[] = {(char[]){"jitlens"},
                    (char[]){"warm"},
                    (char[]){REPLAY_OPTION},
                    (char *)library,
                    offset,
                    size,
                    stand_in->folder,
                    (char *)store_root(tiers_store(agenda->tiers)),
                    NULL};
    int output = file_open(output_path, O_WRONLY | O_CREAT | O_TRUNC);
    pid_t child;
    int status = -1;
    bool ok = dup2(task->input.fd, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
              add_to_search_path(library) &&
              posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environ) == 0 &&
              waitpid(child, &status, 0) == child;
    file_close(output);
    return ok && status == 0;
}

static void replay_with(const char *library, const struct agenda *agenda, const struct task *task,
                        struct stand_in *stand_in, struct task_outcome *outcome)
{
    struct buffer logs = {0};
    struct buffer path = {0};
    struct buffer output = {0};
    buffer_printf(&logs, "%s/%td", agenda->scratch, task - agenda->tasks);
    buffer_printf(&path, "%s.out", buffer_string(&logs));
    if (!logs.failed && setenv("JITLENS_LOG_DIR", buffer_string(&logs), 1) == 0 &&
        run_child(agenda, task, library, stand_in, buffer_string(&path)))
        replay_log_judge(agenda->tiers, buffer_string(&logs), outcome);
    else if (file_read(buffer_string(&path), SIZE_MAX / 2, &output) && output.size)
        task_fail(outcome, "%s", buffer_string(&output));
    else
        task_fail(outcome, "NVRTC crashed, or could not be started");
    buffer_release(&output);
    buffer_release(&path);
    buffer_release(&logs);
}

/* A relative LD_LIBRARY_PATH, for one, gives the library a relative path. */
static void spell_library(const struct nvrtc_input *input, struct buffer *path)
{
    if (*input->library != '/' && input->working_folder)
        buffer_printf(path, "%s/", input->working_folder);
    buffer_add_string(path, input->library);
}

void worker_replay_nvrtc(const struct agenda *agenda, const struct task *task,
                         struct stand_in *stand_in, struct task_outcome *outcome)
{
    struct input input;
    struct buffer recorded = {0};
    if (!task_read_input(task->input, &input)) {
        task_fail(outcome, "its input could not be read back");
    } else if (!agenda->nvrtc &&
               strncmp(basename(input.nvrtc.library), "libnvrtc", strlen("libnvrtc")) != 0) {
        task_fail(outcome, "%s is not named as NVRTC is; name one with --nvrtc",
                  input.nvrtc.library);
    } else {
        spell_library(&input.nvrtc, &recorded);
        stand_in_make(stand_in, &input);
        nvrtc_variables_adopt(&input.nvrtc.variables);
        if (*stand_in->folder) /* Its name would make one more input to replay, each time. */
            setenv("JITLENS_KEEP_INPUTS", "off", 1);
        replay_with(agenda->nvrtc ? agenda->nvrtc : buffer_string(&recorded), agenda, task,
                    stand_in, outcome);
    }
    buffer_release(&recorded);
    input_release(&input);
}
