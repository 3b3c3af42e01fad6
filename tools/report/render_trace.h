/* The report in the Trace Event Format of Chrome, which Perfetto opens. */
#pragma once

#include "tools/report/renderer.h"

extern const struct renderer trace_renderer;
