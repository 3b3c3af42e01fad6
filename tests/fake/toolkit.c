#include "tests/fake/toolkit.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "tests/fake/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

/* The program works in `folder` on relative names, so that no output holds a path. Its empty
 * environment keeps the preload out. */
static bool spawn_and_wait(const char *program, struct view arguments, const char *folder)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", TOOLKIT_BIN, program);
    char *argv[64] = {strdup(buffer_string(&path))};
    size_t count = 1;
    for (struct view word; count + 1 < ARRAY_COUNT(argv) && text_next_word(&arguments, &word);)
        argv[count++] = strndup((const char *)word.data, word.size);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, 1, "log", O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, buffer_string(&path), &actions, NULL, argv, (char *[]){NULL}) == 0)
        waitpid(child, &status, 0);

    posix_spawn_file_actions_destroy(&actions);
    while (count > 0)
        free(argv[--count]);
    buffer_release(&path);
    return status == 0;
}

static void read_result(const char *folder, const char *name, struct buffer *content)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    fake_read_file(buffer_string(&path), content);
    buffer_release(&path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

bool toolkit_run(const char *program, struct view options, const struct buffer *inputs,
                 size_t input_count, const char *suffix, struct tool_output *output)
{
    struct quiet quiet = quiet_begin();
    struct buffer pattern = {0};
    const char *temp = getenv("TMPDIR");
    buffer_printf(&pattern, "%s/fake-cuda-XXXXXX", temp ? temp : "/tmp");
    const char *folder = mkdtemp((char *)pattern.data);
    if (!folder)
        abort();

    struct buffer arguments = {0};
    buffer_add(&arguments, options);
    buffer_add_string(&arguments, " -o output.cubin");
    for (size_t i = 0; i < input_count; i++) {
        struct buffer path = {0};
        buffer_printf(&path, "%s/input%zu%s", folder, i, suffix);
        buffer_printf(&arguments, " input%zu%s", i, suffix);
        fake_write_file(buffer_string(&path), O_TRUNC, buffer_view(&inputs[i]));
        buffer_release(&path);
    }
    bool succeeded = spawn_and_wait(program, buffer_view(&arguments), folder);
    output->runs++;
    read_result(folder, "output.cubin", &output->cubin);
    read_result(folder, "log", &output->log);

    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    buffer_release(&arguments);
    buffer_release(&pattern);
    quiet_end(quiet);
    return succeeded;
}

void tool_output_release(struct tool_output *output)
{
    buffer_release(&output->cubin);
    buffer_release(&output->log);
}
