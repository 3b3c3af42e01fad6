/* The limits on this process's one request, in time and in size. */
#pragma once

#include "common/base/reason.h"
#include "common/base/view.h"

/* From now on, the process dies at its deadline. */
void transfer_begin(uint64_t timeout_ns);

/* Moves the deadline on for bytes that were sent. */
void transfer_count_sent(size_t size_bytes);

/* Writes a part of the server's answer to standard output, and moves the deadline on. */
enum reason transfer_deliver(struct view bytes);
