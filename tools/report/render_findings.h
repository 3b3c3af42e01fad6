/* Every finding in full, as text. */
#pragma once

#include "tools/findings/findings.h"
#include "tools/report/renderer.h"
#include "tools/report/screen.h"

extern const struct renderer findings_renderer;

/* Adds the finding's label, title and cost. */
void findings_print_title(struct screen *screen, const struct finding *finding, size_t max_lines);
