#include "common/log/process.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/log/arguments.h"
#include "common/log/run_name.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    LOG_FORMAT = 1,
    MAX_COMMAND_LINE_BYTES = 65536
};

/* The innermost launcher comes first: torchrun and mpirun are often started by Slurm. */
static void add_rank(struct record *record)
{
    static const char *const variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++) {
        uint64_t rank;
        if (text_parse_u64(text_trim(view_of_string(secure_getenv(variables[i]))), &rank)) {
            record_number(record, "rank", rank);
            return;
        }
    }
}

static void add_program(struct record *record)
{
    struct buffer text = {0};
    if (buffer_reserve(&text, PATH_MAX)) {
        ssize_t length = readlink("/proc/self/exe", (char *)text.data, PATH_MAX);
        if (length > 0)
            record_text(record, "exe", view_of(text.data, (size_t)length));
    }
    /* A longer command line fails to be read, but leaves its start. */
    file_read("/proc/self/cmdline", MAX_COMMAND_LINE_BYTES, &text);
    arguments_record(record, buffer_view(&text));
    buffer_release(&text);
}

void log_process_describe(struct record *record, const struct config *config)
{
    struct utsname system;
    record_init(record, "process");
    record_number(record, "format", LOG_FORMAT);
    record_string(record, "version", JITLENS_VERSION);
    record_string(record, "run", config->run ? config->run : run_name_of_process_tree().text);
    record_number(record, "pid", (uint64_t)getpid());
    record_number(record, "ppid", (uint64_t)getppid());
    record_string(record, "host", uname(&system) == 0 ? system.nodename : NULL);
    add_program(record);
    record_number(record, "start_us", clock_unix_us());
    add_rank(record);
    record_string(record, "mode", config_mode_name(config->mode));
    record_string(record, "cache_dir", config->cache_dir);
    if (config->store.cause != PLACEMENT_AS_ASKED)
        record_string(record, "store_dir", config->store.folder);
    if (config->store.cause == PLACEMENT_NETWORK)
        record_string(record, "cache_dir_network", config->store.asked.name);
}
