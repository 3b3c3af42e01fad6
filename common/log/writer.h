/* Writes this process's event log; docs/log.md has the format. */
#pragma once

#include "common/config/config.h"
#include "common/log/record.h"

enum {
    LOG_BACKLOG_MAX_BYTES = 256 << 10
};

struct log_writer;

/* Touches no file. Borrows `config`. NULL when memory runs out. */
struct log_writer *log_writer_open(const struct config *config);
void log_writer_close(struct log_writer *writer);

/* Before the first record: says that the writer is the tool, and no process of the program. */
void log_writer_mark_as_tool(struct log_writer *writer);

/* Ends the record, appends it with one write, and releases it. The first call creates the file,
 * with its `process` record. Safe among threads; holds no descriptor afterwards. While the
 * host has none to spare, records wait in memory. A log that cannot be written switches itself
 * off. */
void log_writer_append(struct log_writer *writer, struct record *record);

/* Call before the first record, in a compiler program. All those of one run, host and rank then
 * append to one file, so that a build of hundreds does not push other logs out of the folder. */
void log_writer_share_among_programs(struct log_writer *writer);

/* Writes the records that wait, unless a record is being written just now. For the exit. */
void log_writer_flush(struct log_writer *writer);

/* Call in the child of a fork: its next record starts a file of its own. */
void log_writer_after_fork(struct log_writer *writer);
