/* One task, in a process of its own. */
#pragma once

#include "tools/warm/agenda.h"
#include "tools/warm/stand_in.h"

void worker_compile_ptx(const struct agenda *agenda, const struct task *task, unsigned threads,
                        struct task_outcome *outcome);

/* NVRTC's results depend on the files that it reads, and the preload sees those. So this starts
 * `jitlens warm REPLAY_OPTION ...` under the preload, where worker_run_nvrtc makes the calls that
 * the program made. */
void worker_replay_nvrtc(const struct agenda *agenda, const struct task *task,
                         struct stand_in *stand_in, struct task_outcome *outcome);

#define REPLAY_OPTION "--nvrtc-worker"

/* Takes the arguments after REPLAY_OPTION, and gives an exit code. */
int worker_run_nvrtc(char **arguments);
