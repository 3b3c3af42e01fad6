#include "shim/programs/job.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cache/entry/key.h"
#include "common/deps/movable_folder.h"
#include "common/host/object.h"
#include "common/log/ancestors.h"
#include "shim/programs/access_hooks.h"
#include "shim/programs/circumstances.h"
#include "shim/programs/file_names.h"
#include "shim/programs/output_file.h"
#include "shim/programs/program_log.h"
#include "shim/programs/result.h"

#include <stdlib.h>
#include <unistd.h>

/* nvcc passes the name to a shell within double quotes, where these characters change it. */
static bool can_write_output(const struct command *command, const char *path)
{
    return output_file_can_be_replaced(path) && !file_is_same_at(command->source, path) &&
           !(command->compiler->is_driver && strpbrk(path, "$`\"\\"));
}

static enum reason examine_files(struct program *program)
{
    const struct command *command = &program->command;
    for (size_t i = 0; i < command->file_count; i++) {
        const struct command_file *file = &command->files[i];
        if (file->role == OPTION_INPUT &&
            !dependency_digest_of_file(file->path, &program->input_contents[i]))
            return REASON_SPECIAL_FILE;
        if (file->path == command->source)
            program->source_content = program->input_contents[i];
        if (command_file_is_output(file) && !can_write_output(command, file->path))
            return REASON_SPECIAL_OUTPUT;
    }
    if (command->compiler->preprocesses &&
        !dependency_digest_of_file(command->source, &program->source_content))
        return REASON_SPECIAL_FILE;
    return REASON_NONE;
}

/* The source's folder, if it is a temporary one that no option names. Else NULL. */
static char *find_movable_folder(const struct program *program)
{
    const struct command *command = &program->command;
    struct buffer path = {0};
    if (*command->source != '/')
        buffer_printf(&path, "%s/", program->working_folder);
    buffer_add_string(&path, command->source);
    char *folder = (char *)path.data;
    if (!path.failed && movable_folder_is_candidate(folder)) {
        *strrchr(folder, '/') = '\0';
        if (!movable_folder_is_used_by_text(folder, buffer_view(&command->options)))
            return folder;
    }
    buffer_release(&path);
    return NULL;
}

/* The module ID holds a hash of the real path, so nvcc's results belong to that path unless the
 * folder is movable. */
static void add_source_name(struct key *key, struct program *program)
{
    const struct command *command = &program->command;
    const char *name = command->source;
    if (command->compiler->is_driver && !tiers_config(program->job.tiers)->keys_on_whole_name)
        program->source_folder = find_movable_folder(program);
    if (program->source_folder && *name == '/') {
        key_add_number(key, "folder length", strlen(program->source_folder));
        name = basename(name);
    }
    key_add_string(key, "source name", name);
    if (command->compiler->is_driver && !program->source_folder) {
        char *real = realpath(name, NULL);
        key_add_string(key, "real path", real);
        free(real);
    }
}

/* nvcc's dependency file names the output, and may escape its characters. So with such a file, an
 * output's name stays out of the key only if it is plain enough for a hit to replace it. */
static void add_files(struct key *key, struct program *program)
{
    struct command *command = &program->command;
    bool lists_dependencies =
        command->compiler->is_driver && command_file_in(command, OPTION_TEXT_OUTPUT);
    for (size_t i = 0; i < command->file_count; i++) {
        const struct command_file *file = &command->files[i];
        bool is_named = lists_dependencies && file->role == OPTION_OUTPUT &&
                        !file_names_is_replaced(file->path);
        key_add_number(key, "role", file->role);
        key_add_string(key, "name", is_named ? file->path : NULL);
        key_add(key, "content", digest_view(&program->input_contents[i]));
    }
}

struct library_listing {
    struct store *store;
    struct key *key;
};

static int add_library(struct dl_phdr_info *info, size_t size, void *context)
{
    const struct library_listing *listing = context;
    (void)size;
    if (!*info->dlpi_name || !access_hooks_library_matters(info->dlpi_name))
        return 0;
    struct digest content = identity_of(listing->store, info->dlpi_name).content;
    key_add(listing->key, "library", digest_view(&content));
    return stamp_digest_is_blank(content);
}

/* Messages start with the name by which the compiler was called. nvcc also finds its headers and
 * steps from that name's folder, without resolving links. */
static bool add_compiler(struct key *key, const struct program *program)
{
    struct buffer executable = {0};
    if (!program->command.compiler->only_assembles)
        ancestors_executable(0, &executable);
    key_add(key, "executable", digest_view(&program->identity.content));
    key_add(key, "installed at", buffer_view(&executable));
    const char *called = program->command.argv[0];
    key_add_string(key, "called", program->command.compiler->is_driver ? called : basename(called));
    buffer_release(&executable);
    return !object_walk(add_library,
                        &(struct library_listing){tiers_store(program->job.tiers), key});
}

static enum reason make_request_key(struct program *program, struct digest *digest)
{
    const struct command *command = &program->command;
    struct key key;
    key_init(&key, "program 1");
    bool is_known = add_compiler(&key, program);
    key_add(&key, "options", buffer_view(&command->options));
    key_add_number(&key, "source position", command->source_position);
    key_add(&key, "source", digest_view(&program->source_content));
    if (command->compiler->preprocesses)
        add_source_name(&key, program);
    add_files(&key, program);
    if (!key_finish(&key, digest))
        return REASON_OUT_OF_MEMORY;
    return is_known ? REASON_NONE : REASON_UNKNOWN_COMPILER;
}

/* Which files the compile will read is not known yet, so the claim is on the request. */
static enum reason make_keys(struct job *job, struct digest *claim_key)
{
    struct program *program = (struct program *)job;
    const struct command *command = &program->command;
    if (!command->compiler->served_by)
        return REASON_UNSERVED_MODE;
    if (!(command->compiler->served_by & tiers_config(job->tiers)->programs))
        return REASON_ONLY_RECORDED;
    program->working_folder = getcwd(NULL, 0);
    enum reason reason = program->working_folder ? command->bypass : REASON_NO_WORKING_FOLDER;
    if (!reason)
        reason = examine_files(program);
    if (!reason)
        reason = make_request_key(program, claim_key);
    program->manifest = (struct manifest_request){
        *claim_key, program->source_folder, .value_of = circumstance_value, .context = program,
        .label = basename(command->source_name)};
    return reason;
}

/* If the files cannot be written, the real compiler meets the same fault and reports it. */
static bool find(struct job *job)
{
    struct program *program = (struct program *)job;
    entry_release(&program->served);
    program->is_in_manifest =
        manifest_fetch(job, &program->manifest, &program->served) && result_write_files(program);
    return program->is_in_manifest;
}

/* Under a limit on the size of files, the access log could end the compiler with SIGXFSZ. */
static enum reason check_compiler(struct job *job)
{
    (void)job;
    return file_size_allowed(INT64_MAX) ? REASON_NONE : REASON_TRACE_UNAVAILABLE;
}

static void announce(struct job *job)
{
    program_log_pending((struct program *)job);
}

/* What the key holds of the source's folder. */
static void describe_folder(const struct program *program, struct miss_request *request)
{
    struct buffer folder = {0};
    if (program->source_folder && *program->command.source == '/')
        buffer_printf(&folder, "a temporary path of %zu bytes", strlen(program->source_folder));
    else if (!program->source_folder && *program->command.source != '/')
        buffer_printf(&folder, "working folder %s", program->working_folder);
    miss_add_text(request, MISS_FOLDER, folder.size ? buffer_string(&folder) : NULL);
    buffer_release(&folder);
}

static void describe(struct job *job, struct miss_request *request)
{
    const struct program *program = (const struct program *)job;
    const struct command *command = &program->command;
    request->kind = command->is_host_step ? "host step" : command->compiler->name;
    request->name_is_outside_key = !command->compiler->is_driver;
    miss_add_compiler(request, program->name, digest_to_text(program->identity.content).text);
    miss_add_digest(request, MISS_SOURCE, view_of_string(""), program->source_content);
    for (size_t i = 0; i < command->file_count; i++)
        if (command->files[i].role == OPTION_INPUT && command->files[i].path != command->source)
            miss_add_digest(request, MISS_HEADER, view_of_string(command->files[i].label),
                            program->input_contents[i]);
    miss_add_text(request, MISS_TARGET,
                  command->archs.size ? buffer_string(&command->archs) : NULL);
    for (struct view rest = buffer_view(&command->options), option;
         text_next_field(&rest, '\0', &option);)
        miss_add_text(request, MISS_OPTION, (const char *)option.data);
    if (command->compiler->is_driver)
        describe_folder(program, request);
    if (!file_names_is_replaced(command->source_name) || command->compiler->preprocesses)
        miss_add_text(request, MISS_NAME,
                      program->source_folder ? basename(command->source_name)
                                             : command->source_name);
}

const struct job_kind program_job_kind = {make_keys, find, check_compiler, .announce = announce,
                                          .describe = describe};
