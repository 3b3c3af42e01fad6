/* Every finding in full, as text. */
#pragma once

#include "tools/cli/screen.h"
#include "tools/commands/report/renderer.h"

/* Adds the finding's label, title and cost. */
void findings_print_title(struct screen *screen, const struct finding *finding, size_t max_lines);
