/* Lists of words as people type them: "PTX-JIT, no_binary". */
#pragma once

#include "common/base/view.h"

/* Takes the next item off *rest. Commas and blanks separate them. False when there is none. */
bool choices_next(struct view *rest, struct view *item);

/* Sets bit i of *chosen for each item that is names[i], in any letter case and with '-' for '_'.
 * Gives an exit code, after a message that names `option`. */
int choices_parse(const char *option, const char *list, const char *const *names, size_t count,
                  unsigned *chosen);
