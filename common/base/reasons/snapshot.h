/* Why a snapshot was not restored or saved in full. See common/base/reason.h. */
#pragma once

#define SNAPSHOT_REASONS(X)                                                                        \
    X(NO_SNAPSHOT, "no_snapshot", "nothing was saved under this name for this architecture")       \
    X(SNAPSHOT_INCOMPLETE, "snapshot_incomplete", "a part of the snapshot was evicted or expired") \
    X(CORRUPT_SNAPSHOT, "corrupt_snapshot", "the snapshot is malformed")                           \
    X(SNAPSHOT_TOO_LARGE, "snapshot_too_large", "the snapshot would exceed a limit")               \
    X(SNAPSHOT_CONTENDED, "snapshot_contended", "other machines kept rewriting the snapshot")      \
    X(SNAPSHOT_INTERRUPTED, "snapshot_interrupted",                                                \
      "the process that keeps the snapshot was stopped")                                           \
    X(UNKNOWN_ARCH, "unknown_arch", "the driver did not tell the GPU's architecture")              \
    X(FOLDER_UNREADABLE, "folder_unreadable", "a cache's folder cannot be read")                   \
    X(FOLDER_UNWRITABLE, "folder_unwritable", "a cache's folder cannot be written")                \
    X(FOLDER_TOO_WIDE, "folder_too_wide", "a cache's variable names a folder that holds much else")
