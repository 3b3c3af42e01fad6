#pragma once

#include "shim/core/link/link.h"

/* Writes the link's event: as pending, if it is not finished. */
void link_log(struct link *link);

/* Notes in the event why it missed, if it did. */
void link_log_explain(struct link *link);

/* For link_adapter.add_miss_parts. A NUL follows each option. */
void link_log_add_options(struct miss_request *request, struct view options);
