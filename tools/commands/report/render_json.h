/* The report as JSON, written log by log with one event on a line. docs/report.md has the schema.
 */
#pragma once

#include "common/log/record.h"
#include "tools/commands/report/renderer.h"

/* Each adds one object, as the report has it, to an open array or to an empty record. */
void json_add_process(struct record *record, const struct process_log *log);
void json_add_event(struct record *record, const struct process_log *log,
                    const struct event *event);

/* Adds the member "findings", with the first `limit` of them. */
void json_add_findings(struct record *record, const struct findings *findings, size_t limit);
