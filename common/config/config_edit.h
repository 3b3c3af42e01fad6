/* Changes one setting in the text of the user's file. The caller writes the file. */
#pragma once

#include "common/base/buffer.h"

/* Gives the path of that file, which need not exist yet; nothing if there is no home folder. */
void config_edit_path(struct buffer *path);

/* Gives the file's text with `value` in place. All else in the text stays, comments
 * included. `value` has passed config_check. Returns NULL, or why it cannot be done. */
const char *config_edit(size_t index, const char *value, struct buffer *text);
