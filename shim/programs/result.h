/* What a compiler program leaves behind, to and from its entry: its output files, its stdout and
 * stderr, and the accesses that a hit must report to the compiler that started it. Only a compile
 * that exits with 0 is stored. */
#pragma once

#include "shim/programs/program.h"
#include "shim/programs/supervisor.h"

/* After the real compile. Fills *entry and adds the facts to the manifest, which gives *key. Or it
 * tells why the result must not be stored. The entry's parts last until the process ends. */
enum reason result_collect(struct program *program, const struct supervisor *supervisor,
                           struct view access_log, struct entry *entry, struct digest *key);

/* Writes the files of program->served. False, with none of them half written, if it cannot. */
bool result_write_files(const struct program *program);

void result_write_streams(const struct program *program);

/* Reports what the real compile would have, to the access log that this process has joined. */
void result_report_accesses(const struct program *program);
