/* Where the work of `jitlens warm` comes from: files, or the inputs that the store has kept. */
#pragma once

#include "tools/commands/warm/task_list.h"
#include "tools/logs/used_keys.h"
#include "tools/scan/scan.h"
#include "tools/targets/targets.h"

/* Adds the PTX that the driver would compile for each target. */
void sources_add_file(struct task_list *list, const struct scan_file *file,
                      const struct targets *targets);

/* Adds the inputs of `keys`, or with NULL all in the local store. With no targets, PTX is for the
 * GPU that it was compiled for. */
enum reason sources_add_inputs(struct task_list *list, const struct key_list *keys,
                               const struct targets *targets);
