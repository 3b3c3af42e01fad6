/* What `jitlens warm --dry-run` prints for much work: a table with a row for each package. */
#pragma once

#include "tools/commands/warm/task_list.h"

void plan_overview_print(const struct task_list *list);
