/* Watches what a compiler library asks of files and the environment, thread by thread. */
#pragma once

#include "common/deps/trace.h"

/* Records into *trace, until file_trace_end, what the library that holds `function` does for this
 * thread. The library must stay loaded for good (library_pin). Its first use redirects its
 * imports. A failure shows in trace->unusable; call file_trace_end all the same. Does not nest. */
void file_trace_begin(const void *function, struct trace *trace);

/* Keeps errno. */
void file_trace_end(void);
