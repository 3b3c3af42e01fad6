/* The report as one screen of text. */
#pragma once

#include "tools/report/renderer.h"

extern const struct renderer text_renderer;
