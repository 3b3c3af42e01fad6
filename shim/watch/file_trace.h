/* Records a compiler library's use of files and environment variables in a trace (trace.h). */
#pragma once

#include "common/deps/trace.h"

/* Until file_trace_end, records in *trace what the library that holds `function` does on this
 * thread. The library must stay loaded (library_pin), since the first call redirects its imports. A
 * failure shows in trace->unusable; call file_trace_end all the same. Calls cannot nest. */
void file_trace_begin(const void *function, struct trace *trace);

/* Keeps errno. */
void file_trace_end(void);
