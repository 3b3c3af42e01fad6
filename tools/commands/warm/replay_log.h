/* What became of one replayed NVRTC program. */
#pragma once

#include "tools/commands/warm/task_list.h"

/* Reads the folder of its worker's log, and sends the remote what it lacks of the result. */
void replay_log_judge(struct tiers *tiers, const char *folder, struct task_outcome *outcome);
