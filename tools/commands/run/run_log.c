#include "tools/commands/run/run_log.h"

#include "common/base/clock.h"
#include "common/log/writer.h"

static struct record begin_record(const struct run_log *log)
{
    struct record record;
    record_init(&record, log_kind_names[LOG_RUN]);
    record_number(&record, LOG_FIELD(start_us), log->start_us);
    return record;
}

void run_log_begin(struct run_log *log, const struct config *config, char *run)
{
    *log = (struct run_log){*config, NULL, clock_unix_us(), clock_monotonic_ns()};
    log->config.run = run;
    if (config->mode == MODE_OFF)
        return;
    log->writer = log_writer_open(&log->config);
    log_writer_mark_as_tool(log->writer);
    struct record record = begin_record(log);
    record_bool(&record, LOG_FIELD(pending), true);
    log_writer_append(log->writer, &record);
}

void run_log_end(struct run_log *log, int exit_code)
{
    if (!log->writer)
        return;
    struct record record = begin_record(log);
    record_number(&record, LOG_FIELD(elapsed_ns), clock_monotonic_ns() - log->start_ns);
    record_number(&record, LOG_FIELD(result), (unsigned)exit_code);
    log_writer_append(log->writer, &record);
    log_writer_close(log->writer);
}
