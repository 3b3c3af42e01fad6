/* Why a compiler that runs as a program was not cached. See common/base/reason.h. */
#pragma once

#define PROGRAM_REASONS(X)                                                                       \
    X(ONLY_RECORDED, "only_recorded", "JITLENS_PROGRAMS does not include this compiler")         \
    X(UNSERVED_MODE, "unserved_mode", "the command links, preprocesses or lists its steps")      \
    X(SEVERAL_SOURCES, "several_sources", "the command compiles more than one file")             \
    X(STANDARD_STREAM, "standard_stream", "the source or the output is a standard stream")       \
    X(SPECIAL_OUTPUT, "special_output", "an output is no plain file with a plain name")          \
    X(INCOMPLETE_OUTPUT, "incomplete_output", "the compiler could not write all of its output")  \
    X(NATIVE_TARGET, "native_target", "the target is whatever this machine has")                 \
    X(UNWATCHED_PROGRAM, "unwatched_program", "the compiler ran a plug-in or program unwatched") \
    X(RANDOM_SYMBOLS, "random_symbols", "the compile invents symbols that differ in every run")
