/* Why an NVRTC compile was not cached. See common/base/reason.h. */
#pragma once

#define NVRTC_REASONS(X)                                                                          \
    X(NO_CACHE_OPTION, "no_cache_option", "the program asked for --no-cache")                     \
    X(PRECOMPILED_HEADER, "precompiled_header", "the compile makes or uses a precompiled header") \
    X(TIMING_OPTION, "timing_option", "an option asks for a file of the compile's timings")       \
    X(FLOW_CALLBACK, "flow_callback", "the program watches the compile through a callback")       \
    X(UNSEEN_PROGRAM, "unseen_program", "the call that created the program is unknown")           \
    X(UNPROVEN_CALLER, "unproven_caller", "an unproven library created an opaque program")        \
    X(UNPROVEN_OUTPUT, "unproven_output", "an opaque program gave no cubin, or line information") \
    X(OUTPUT_NOT_STORED, "output_not_stored", "only the cubin of an opaque program is stored")    \
    X(COMPILED_BEFORE, "compiled_before", "the same program object was compiled before")          \
    X(UNKNOWN_FUNCTION, "unknown_function", "an NVRTC function is newer than this jitlens")       \
    X(UNKNOWN_COMPILER, "unknown_compiler", "the compiler or a part of it cannot be identified")  \
    X(UNREADABLE_OUTPUT, "unreadable_output", "NVRTC did not hand over one of its outputs")       \
    X(LASTING_OPTION, "lasting_option", "an option changes the compiler for the whole process")   \
    X(LATE_VARIABLE, "late_variable",                                                             \
      "the program changed a variable that the compiler reads once")                              \
    X(NO_WORKING_FOLDER, "no_working_folder",                                                     \
      "the result may depend on a working folder that is gone")
