#include "common/log/process.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/log/ancestors.h"
#include "common/log/arguments.h"
#include "common/log/run_name.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The innermost launcher comes first: torchrun and mpirun are often started by Slurm. */
static bool find_rank(uint64_t *rank)
{
    static const char *const variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++)
        if (text_parse_u64(text_trim(view_of_string(secure_getenv(variables[i]))), rank))
            return true;
    return false;
}

uint64_t log_process_group(const struct config *config)
{
    struct buffer names = {0};
    uint64_t rank;
    buffer_printf(&names, "%s %s ", run_name_of_process_tree().text,
                  config->run ? config->run : "");
    buffer_add_u64(&names, find_rank(&rank) ? rank : UINT64_MAX);
    struct digest digest = digest_of(buffer_view(&names));
    buffer_release(&names);
    return view_integer(digest_view(&digest), 0, 7);
}

static void add_program(struct record *record, uint64_t pid)
{
    struct buffer text = {0};
    ancestors_executable(pid, &text);
    if (text.size)
        record_text(record, LOG_FIELD(exe), buffer_view(&text));
    arguments_record(record, LOG_FIELD(argv), ancestors_read(pid, "cmdline", &text));
    buffer_release(&text);
}

void log_process_describe(struct record *record, const struct config *config, bool is_for_programs)
{
    struct utsname system;
    struct process process = {.pid = (uint64_t)getpid(), .parent = (uint64_t)getppid()};
    struct process top;
    uint64_t rank;
    bool is_of_top = is_for_programs && ancestors_find_top(&top);
    if (is_of_top)
        process = top;
    record_init(record, log_kind_names[LOG_PROCESS]);
    record_number(record, LOG_FIELD(format), LOG_FORMAT);
    record_string(record, LOG_FIELD(version), JITLENS_VERSION);
    record_string(record, LOG_FIELD(run),
                  config->run ? config->run : run_name_of_process_tree().text);
    record_number(record, LOG_FIELD(pid), process.pid);
    record_number(record, LOG_FIELD(ppid), process.parent);
    record_string(record, LOG_FIELD(host), uname(&system) == 0 ? system.nodename : NULL);
    add_program(record, is_of_top ? top.pid : 0);
    if (is_for_programs)
        record_bool(record, LOG_FIELD(programs), true);
    record_number(record, LOG_FIELD(start_us), clock_unix_us());
    if (find_rank(&rank))
        record_number(record, LOG_FIELD(rank), rank);
    record_string(record, LOG_FIELD(mode), config_mode_name(config->mode));
    record_string(record, LOG_FIELD(cache_dir), config->cache_dir);
    if (config->store.cause != PLACEMENT_AS_ASKED)
        record_string(record, LOG_FIELD(store_dir), config->store.folder);
    if (config->store.cause == PLACEMENT_NETWORK)
        record_string(record, LOG_FIELD(cache_dir_network), config->store.asked.name);
}
