/* What a traced library calls in place of the C library. Private to file_trace. */
#pragma once

#include "common/deps/trace.h"

/* Finds the functions that some replacements forward to. It calls the loader, so hold no lock. */
void file_trace_imports_bind(void);

/* A got_chooser. */
void *file_trace_imports_choose(const char *symbol, void *context);

/* The calling thread records from start to stop. */
void file_trace_imports_start(struct trace *trace);
void file_trace_imports_stop(void);
