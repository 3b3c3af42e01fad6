/* One task, in a process of its own. */
#pragma once

#include "tools/commands/warm/source_folder.h"
#include "tools/commands/warm/task_list.h"

void worker_compile_ptx(const struct task_list *list, const struct task *task, unsigned threads,
                        struct task_outcome *outcome);

/* NVRTC's results depend on the files that it reads, and the preload sees those. So this starts
 * `jitlens warm REPLAY_OPTION ...` under the preload, where worker_run_nvrtc makes the calls that
 * the program made. */
void worker_replay_nvrtc(const struct task_list *list, const struct task *task,
                         struct source_folder *source_folder, struct task_outcome *outcome);

#define REPLAY_OPTION "--nvrtc-worker"

/* Takes the arguments after REPLAY_OPTION, and gives an exit code. */
int worker_run_nvrtc(char **arguments);
