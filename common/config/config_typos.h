/* Recognises misspelt names of settings. */
#pragma once

#include "common/base/view.h"

/* The setting that `typed` was probably meant as, or NULL. Both names are without "JITLENS_". A
 * value follows where it is implied: DISABLE gives "MODE=off". */
const char *config_typos_nearest(struct view typed);

/* Whether `typed`, a name that is no setting's or a line without "=", may have been meant to name a
 * key file. It errs towards yes. */
bool config_typos_suggest_key_file(struct view typed);

/* The name of a variable that may have been meant as JITLENS_KEY_FILE, or an empty view. */
struct view config_typos_key_variable(void);

/* Prints one line on stderr for each variable whose name is nearly that of a setting. */
void config_typos_warn(void);
