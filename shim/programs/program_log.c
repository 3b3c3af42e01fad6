#include "shim/programs/program_log.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cache/remote_standing.h"
#include "common/log/ancestors.h"
#include "common/log/arguments.h"
#include "shim/engine/engine.h"
#include "shim/programs/access_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ENCLOSING_VARIABLE "_JITLENS_WITHIN"

void program_log_begin(struct program *program)
{
    char id[24];
    program->id = (file_unique_number() >> 14) + 1; /* Exact in any reader of JSON. */
    text_parse_u64(view_of_string(getenv(ENCLOSING_VARIABLE)), &program->enclosing_id);
    snprintf(id, sizeof(id), "%" PRIu64, program->id);
    setenv(ENCLOSING_VARIABLE, id, 1);
    log_writer_share_among_programs(engine.log);
}

static void record_command(const struct program *program, struct record *record)
{
    const struct command *command = &program->command;
    struct buffer owner = {0};
    ancestors_asking_executable(&owner);
    record_string(record, LOG_FIELD(owner), owner.size ? buffer_string(&owner) : NULL);
    record_string(record, LOG_FIELD(compiler), program->name);
    record_string(record, LOG_FIELD(name), command->source_name);
    record_string(record, LOG_FIELD(arch),
                  command->archs.size ? buffer_string(&command->archs) : NULL);
    arguments_record(record, LOG_FIELD(options), buffer_view(&command->options));
    buffer_release(&owner);
}

static void start_record(const struct program *program, struct record *record)
{
    record_init(record, log_kind_names[LOG_COMPILE]);
    record_number(record, LOG_FIELD(id), program->id);
    record_string(record, LOG_FIELD(api), LOG_API_OF_PROGRAMS);
    record_number(record, LOG_FIELD(tid), (uint64_t)getpid());
    record_number(record, LOG_FIELD(start_us), program->start_us);
    if (program->enclosing_id)
        record_number(record, LOG_FIELD(within), program->enclosing_id);
    record_command(program, record);
    outcome_record(&program->outcome, record);
}

void program_log_pending(struct program *program)
{
    struct record record;
    start_record(program, &record);
    record_bool(&record, LOG_FIELD(pending), true);
    log_writer_append(engine.log, &record);
}

void program_log_end(struct program *program, int result)
{
    struct record record;
    uint64_t elapsed_ns = clock_monotonic_ns() - program->start_ns;
    program->outcome.remote_ns += remote_standing_review(engine.tiers);
    access_log_add_delay(program->outcome.remote_ns + program->outcome.waited_ns);
    start_record(program, &record);
    record_number(&record, LOG_FIELD(elapsed_ns), elapsed_ns);
    record_number(&record, LOG_FIELD(result), (uint32_t)result);
    if (program->is_in_manifest) {
        record_begin_array(&record, LOG_FIELD(needs));
        record_string(&record, NULL, digest_to_text(program->manifest.key).text);
        record_end_array(&record);
    }
    log_writer_append(engine.log, &record);
    outcome_count(&program->outcome, engine.tiers, elapsed_ns);
    store_flush(engine.store);
}
