/* Why the files that a compile used could not be pinned down. See common/base/reason.h. */
#pragma once

#define HEADER_REASONS(X)                                                                        \
    X(TRACE_UNAVAILABLE, "trace_unavailable", "the compiler's file accesses cannot be watched")  \
    X(UNTRACED_ACCESS, "untraced_access", "the compiler used files in a way that no key covers") \
    X(WRITES_FILES, "writes_files", "the compiler wrote or removed a file")                      \
    X(COMPILER_PRINTED, "compiler_printed", "the compiler printed text, which a hit would hide") \
    X(SPECIAL_FILE, "special_file", "an input is not a regular file, or cannot be read")         \
    X(HEADER_UNSTABLE, "header_unstable", "a header or the working folder changed mid-compile")  \
    X(USES_CLOCK, "uses_clock", "the compile uses the time, as through __DATE__ or __TIME__")
