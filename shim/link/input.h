/* Checks that a link's input is self-contained: the library reads no bytes that the key lacks. */
#pragma once

#include "shim/link/link.h"

/* Checks the step's input. For LINK_ADD_FILE it first reads the file into the step. */
enum reason input_prepare(struct link_step *step, bool reads_past_size);

bool input_file_is_unchanged(const struct link_request *request);

/* Whether the data has no NUL. It is then text, since every binary format holds one. */
bool input_is_unterminated(struct view data);
