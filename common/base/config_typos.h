/* Names that were meant to be a setting's. */
#pragma once

#include "common/base/view.h"

/* Takes and gives names without "JITLENS_". NULL if none is near. */
const char *config_typos_nearest(struct view typed);

/* One line on stderr for each such variable. */
void config_typos_warn(void);
