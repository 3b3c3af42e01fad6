/* The report as one self-contained page. docs/html.md describes it. */
#pragma once

#include "tools/report/renderer.h"

extern const struct renderer html_renderer;
