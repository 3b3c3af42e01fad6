/* Replays an NVRTC program: the worker, and the child under the preload that makes the calls. */
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/compile/nvrtc_variables.h"
#include "common/host/library.h"
#include "tools/cli/command.h"
#include "tools/commands/warm/replay_log.h"
#include "tools/commands/warm/worker.h"
#include "tools/launch/child.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <nvrtc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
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

/* Compiles in the program's working folder. If that is gone, it first tries `neutral`, a folder
 * without headers, since a result that used no local header is valid anywhere. Last it tries the
 * current folder, in case the project has moved here. */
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

/* The arguments are the library, the offset and size of the input in standard input, the source
 * folder (see source_folder.h), and a folder without headers. */
int worker_run_nvrtc(char **arguments)
{
    static struct input input;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!arguments[0] || !arguments[1] || !arguments[2] || !arguments[3] || !arguments[4])
        return EXIT_BAD_INPUT;
    struct file_range place = {STDIN_FILENO, strtoull(arguments[1], NULL, 10),
                               strtoull(arguments[2], NULL, 10)};
    if (!task_read_input(place, &input) || !input.is_nvrtc)
        return EXIT_CHECK_FAILED;
    source_folder_rename(arguments[3], input.nvrtc.request.name);
    return replay(&input, arguments[0], arguments[4]) ? EXIT_FINE : EXIT_CHECK_FAILED;
}

/* NVRTC opens its builtins by name. */
static void add_to_search_path(const char *library)
{
    const char *slash = strrchr(library, '/');
    const char *old = getenv("LD_LIBRARY_PATH");
    struct buffer path = {0};
    if (!slash)
        return;
    buffer_printf(&path, "%.*s%s%s", (int)(slash - library), library, old && *old ? ":" : "",
                  old ? old : "");
    setenv("LD_LIBRARY_PATH", buffer_string(&path), 1);
    buffer_release(&path);
}

static bool run_child(const struct task_list *list, const struct task *task, const char *library,
                      struct source_folder *source_folder, const char *output_path)
{
    char offset[24];
    char size[24];
    snprintf(offset, sizeof(offset), "%" PRIu64, task->input.offset);
    snprintf(size, sizeof(size), "%" PRIu64, task->input.size_bytes);
    const char *store = store_root(tiers_store(list->tiers));
    const char *argv[] = {"jitlens", "warm", REPLAY_OPTION,       "--",  library,
                          offset,    size,   source_folder->path, store, NULL};
    add_to_search_path(library);
    int output = file_open(output_path, O_WRONLY | O_CREAT | O_TRUNC);

    bool ok = dup2(task->input.fd, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
              child_run_tool(argv) == 0;
    file_close(output);
    return ok;
}

static void replay_with(const char *library, const struct task_list *list, const struct task *task,
                        struct source_folder *source_folder, struct task_outcome *outcome)
{
    struct buffer logs = {0};
    struct buffer path = {0};
    struct buffer output = {0};
    buffer_printf(&logs, "%s/%td", list->scratch, task - list->tasks);
    buffer_printf(&path, "%s.out", buffer_string(&logs));
    setenv("JITLENS_LOG_DIR", buffer_string(&logs), 1);
    if (run_child(list, task, library, source_folder, buffer_string(&path)))
        replay_log_judge(list->tiers, buffer_string(&logs), outcome);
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

void worker_replay_nvrtc(const struct task_list *list, const struct task *task,
                         struct source_folder *source_folder, struct task_outcome *outcome)
{
    struct input input;
    struct buffer recorded = {0};
    if (!task_read_input(task->input, &input)) {
        task_fail(outcome, "its input could not be read back");
    } else if (!list->nvrtc &&
               strncmp(basename(input.nvrtc.library), "libnvrtc", strlen("libnvrtc")) != 0) {
        task_fail(outcome, "%s is not named as NVRTC is; name one with --nvrtc",
                  input.nvrtc.library);
    } else {
        spell_library(&input.nvrtc, &recorded);
        source_folder_make(source_folder, &input);
        nvrtc_variables_adopt(&input.nvrtc.variables);
        if (*source_folder->path) /* Else each replay would keep a new input, under the new name. */
            setenv("JITLENS_KEEP_INPUTS", "off", 1);
        replay_with(list->nvrtc ? list->nvrtc : buffer_string(&recorded), list, task, source_folder,
                    outcome);
    }
    buffer_release(&recorded);
    input_release(&input);
}
