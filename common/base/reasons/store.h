/* Why the store could not give or keep a result. See common/base/reason.h. */
#pragma once

#define STORE_REASONS(X)                                                                 \
    X(NOT_CACHED, "not_cached", "the store has no such entry")                           \
    X(CORRUPT_ENTRY, "corrupt_entry", "the stored entry was damaged")                    \
    X(CORRUPT_INDEX, "corrupt_index", "a part of the store's index is damaged")          \
    X(STORE_UNREADABLE, "store_unreadable", "the store cannot be read")                  \
    X(STORE_UNWRITABLE, "store_unwritable", "the store cannot be written")               \
    X(STORE_FULL, "store_full", "the store's disk or quota is full")                     \
    X(FILE_SIZE_LIMIT, "file_size_limit", "the process may not write a file that large") \
    X(ENTRY_TOO_LARGE, "entry_too_large", "the result is larger than the store may be")  \
    X(STORE_BUSY, "store_busy", "another process kept the store locked")                 \
    X(STORE_NO_LOCKS, "store_no_locks", "the store's filesystem has no file locks")      \
    X(HOLDER_SILENT, "holder_silent", "the process that was compiling this went silent") \
    X(STORE_UNSAFE, "store_unsafe", "another user owns the store or can write to it")
