/* Why a link was not cached. See common/base/reason.h. */
#pragma once

#define LINK_REASONS(X)                                                                      \
    X(LINK_NO_CACHE, "link_no_cache", "the link has the option -no-cache")                   \
    X(LINK_SIDE_EFFECT, "link_side_effect",                                                  \
      "an option reads or writes a file, prints or measures time")                           \
    X(LINK_DEBUG_VARIABLE, "link_debug_variable",                                            \
      "a variable makes the library print or write files")                                   \
    X(LINK_PRINTED, "link_printed", "the library printed a message, which a hit would hide") \
    X(LINK_OPEN_INPUT, "link_open_input",                                                    \
      "an input refers to data beyond its stated size, or to other files")                   \
    X(LINK_FILE_CHANGED, "link_file_changed", "an input file changed during the link")       \
    X(LINK_UNKNOWN_LIBRARY, "link_unknown_library",                                          \
      "the library has functions that jitlens cannot follow")                                \
    X(LINK_IRREGULAR_CALL, "link_irregular_call",                                            \
      "the program used the handle in a way that the cache does not cover")                  \
    X(LINK_EARLIER_FAILURE, "link_earlier_failure", "an earlier call on the handle failed")  \
    X(LINK_REPLAY_FAILED, "link_replay_failed", "a deferred call failed when it was made")   \
    X(LINK_OUTPUT_UNREADABLE, "link_output_unreadable", "the outputs could not be copied")   \
    X(LINK_ABANDONED, "link_abandoned", "the handle was destroyed before the link was complete")
