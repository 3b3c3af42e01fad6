/* Whether the bytes that a key covers are all that the library will read of an input. */
#pragma once

#include "shim/core/link/link.h"

/* Reads the file of a LINK_ADD_FILE step into it, and checks the input of any step. */
enum reason input_prepare(struct link_step *step, bool reads_past_size);

bool input_file_is_unchanged(const struct link_request *request);

/* Text, as opposed to the binary formats, which all hold a NUL. */
bool input_is_unterminated(struct view data);
