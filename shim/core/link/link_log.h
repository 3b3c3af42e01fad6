#pragma once

#include "shim/core/link/link.h"

/* Writes the link's event: as pending, if it is not finished. */
void link_log(struct link *link);

/* Notes in the event why it missed, if it did. */
void link_log_explain(struct link *link);
