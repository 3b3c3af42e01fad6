/* Describes a link: its record in the log, and the parts that explain its miss. */
#pragma once

#include "shim/link/link.h"

void link_log(struct link *link);

/* Writes the pending record ahead of slow work, once for each event. */
void link_log_pending(struct link *link);

void link_describe(const struct link *link, struct miss_request *request);
