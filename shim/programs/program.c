/* The life of a compiler program under the preload, all of it decided before its main. On a hit the
 * process writes the outputs and exits. On a miss it forks: the child goes on to main and reports
 * its accesses, and the parent stores the result. On a bypass it goes on to main itself.
 *
 * A compiler that nvcc starts also passes its accesses on to that nvcc's access log. */
#include "shim/programs/program.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cache/remote_standing.h"
#include "shim/engine/engine.h"
#include "shim/programs/access_hooks.h"
#include "shim/programs/access_log.h"
#include "shim/programs/job.h"
#include "shim/programs/program_log.h"
#include "shim/programs/result.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_ACCESS_LOG_BYTES = 1 << 30
};

static bool recognise(struct program *program, char **argv)
{
    program->identity = identity_of(engine.store, "/proc/self/exe");
    const struct compiler *compiler = program->identity.compiler;
    if (!compiler || !command_read(&program->command, compiler, argv))
        return false;
    const char *version = program->identity.version;
    snprintf(program->name, sizeof(program->name), "%s%s%s", compiler->name, *version ? " " : "",
             version);
    program->job = (struct job){&program_job_kind, engine.tiers, .outcome = &program->outcome,
                                .forks_to_compile = true};
    return true;
}

static void report_accesses_to(const char *access_log, const struct program *program)
{
    access_hooks_install(access_log, program->command.argv, program->command.compiler);
}

_Noreturn static void end_served(struct program *program, const char *enclosing_log)
{
    report_accesses_to(enclosing_log, program);
    result_report_accesses(program);
    program_log_end(program, 0);
    result_write_streams(program);
    _exit(0);
}

static void store_result(struct program *program, const struct supervisor *supervisor,
                         struct view accesses, uint64_t compile_ns)
{
    struct entry entry = {program->command.compiler->name, program->name, program->manifest.label,
                          .compile_ns = compile_ns};
    struct digest key = {{0}};
    enum reason failure = supervisor->status
                              ? REASON_COMPILE_FAILED
                              : result_collect(program, supervisor, accesses, &entry, &key);
    program->is_in_manifest = !failure;
    pipeline_end(&program->job, key, &entry, failure);
}

_Noreturn static void supervise(struct program *program, struct supervisor *supervisor,
                                const char *own_log, const char *enclosing_log)
{
    struct buffer accesses = {0};
    uint64_t start_ns = clock_monotonic_ns();
    claim_keep_alive(&program->job.claim);
    supervisor_wait(supervisor);
    uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;
    if (!file_read(own_log, MAX_ACCESS_LOG_BYTES, &accesses))
        buffer_release(&accesses); /* It then shows a program that was started and not watched. */
    store_result(program, supervisor, buffer_view(&accesses),
                 elapsed_ns - access_log_delay_ns(buffer_view(&accesses), elapsed_ns));
    if (access_log_join(enclosing_log))
        access_log_add_all(buffer_view(&accesses));
    int status = supervisor->status;
    program_log_end(program, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    supervisor_end_as(status);
}

/* Returns true in the child. False if there can be none. */
static bool compile_in_child(struct program *program, const char *enclosing_log)
{
    struct buffer own_log = {0};
    struct supervisor supervisor;
    int log_fd = access_log_create(&own_log);
    enum supervisor_role role = log_fd >= 0 ? supervisor_start(&supervisor) : SUPERVISOR_FAILED;
    if (role == SUPERVISOR_PARENT)
        supervise(program, &supervisor, buffer_string(&own_log), enclosing_log);
    file_close(log_fd);
    if (role == SUPERVISOR_CHILD) {
        setenv(ACCESS_LOG_VARIABLE, buffer_string(&own_log), 1);
        if (program->source_folder)
            setenv(MOVABLE_FOLDER_VARIABLE, program->source_folder, 1);
        report_accesses_to(buffer_string(&own_log), program);
    }
    buffer_release(&own_log);
    return role == SUPERVISOR_CHILD;
}

static void log_at_exit(int exit_code, void *program)
{
    if (engine.generation == 0) /* Else this is a child that the compiler forked. */
        program_log_end(program, exit_code);
}

static void run(struct program *program, const char *enclosing_log)
{
    program_log_begin(program);
    remote_standing_share_pauses(engine.tiers);
    enum job_next next = pipeline_begin(&program->job);
    if (next == JOB_SERVED)
        end_served(program, enclosing_log);
    remote_standing_share_pauses(engine.tiers); /* With the steps that are about to start. */
    if (next == JOB_COMPILE && compile_in_child(program, enclosing_log))
        return;
    if (next == JOB_COMPILE)
        pipeline_end(&program->job, program->manifest.key, NULL, REASON_TRACE_UNAVAILABLE);
    program_log_pending(program);
    on_exit(log_at_exit, program);
    report_accesses_to(enclosing_log, program);
}

void engine_start_program(char **argv, bool may_be_compiler)
{
    static struct program program;
    program.start_us = clock_unix_us();
    program.start_ns = clock_monotonic_ns();
    const char *enclosing_log = getenv(ACCESS_LOG_VARIABLE);
    if (may_be_compiler && recognise(&program, argv))
        run(&program, enclosing_log);
    else
        access_hooks_install(enclosing_log, argv, NULL);
}
