#include "shim/programs/result.h"

#include "common/base/file.h"
#include "common/deps/line_sources.h"
#include "common/deps/movable_folder.h"
#include "shim/programs/access_log.h"
#include "shim/programs/circumstances.h"
#include "shim/programs/facts.h"
#include "shim/programs/file_names.h"
#include "shim/programs/module_id.h"
#include "shim/programs/output_file.h"

enum {
    MAX_OUTPUT_BYTES = 1 << 30
};

static const char *const stream_parts[] = {"stdout", "stderr"};
static const char *const file_parts[COMMAND_MAX_FILES] = {
    "file0", "file1", "file2", "file3", "file4", "file5", "file6", "file7", "file8", "file9"};
static const char ACCESSES_PART[] = "accesses";
static const char LINE_TIMES_PART[] = "line_times"; /* Empty. A hit refreshes the times. */

/* A result that shows a name which is left out of its key holds only for that name.  */
static void guard_names(struct facts *facts, struct view bytes)
{
    const struct program *program = facts->program;
    for (size_t i = 0; i < program->command.file_count; i++) {
        const struct command_file *file = &program->command.files[i];
        if (view_contains(bytes, view_of_string(basename(file->path))))
            facts_add_circumstance(facts, CIRCUMSTANCE_FILE_NAME, file->label);
    }
    if (program->source_folder && movable_folder_shows_in(program->source_folder, bytes))
        facts_add_circumstance(facts, CIRCUMSTANCE_SOURCE_PATH, "");
}

static void add_text(struct facts *facts, struct entry *entry, const char *part, struct view text)
{
    struct buffer hidden = {0};
    file_names_hide(facts->program, text, &hidden);
    if (hidden.failed)
        trace_refuse(&facts->trace, REASON_OUT_OF_MEMORY);
    guard_names(facts, buffer_view(&hidden));
    entry_add_part(entry, part, buffer_view(&hidden));
}

/* Two objects of one program must not share a module ID, so each keeps to the paths that would give
 * it that ID. Code that is loaded as a module of its own can have any. */
static void guard_module_id(struct facts *facts, struct view code)
{
    const struct command *command = &facts->program->command;
    enum module_id id = module_id_in(code);
    if (id == MODULE_ID_RANDOM && facts->is_relocatable)
        trace_refuse(&facts->trace, REASON_RANDOM_SYMBOLS);
    if (id == MODULE_ID_ABSENT && facts->is_relocatable) /* It may be compressed. */
        id = MODULE_ID_RANDOM;
    if (id == MODULE_ID_RANDOM && !command->compiler->is_driver)
        trace_refuse(&facts->trace, REASON_RANDOM_SYMBOLS);
    if (id == MODULE_ID_ABSENT || !(command->makes_object || facts->is_relocatable))
        return;
    facts_add_circumstance(facts, CIRCUMSTANCE_SOURCE_PATH, "");
    if (id == MODULE_ID_RANDOM) {
        facts_add_file_names(facts);
        facts_add_circumstance(facts, DEPENDENCY_WORKING_FOLDER, "");
    }
}

static void add_code(struct facts *facts, struct entry *entry, const char *part, struct view code)
{
    const struct program *program = facts->program;
    /* ptxas writes no name into a cubin, except that under -g it records its command line. */
    if (!program->command.compiler->only_assembles ||
        command_find(&program->command, " -g --device-debug ") ||
        view_contains(code, view_of_string(" -o ")))
        guard_names(facts, code);
    if (program->command.makes_module_id)
        guard_module_id(facts, code);
    entry_add_part(entry, part, code);
}

/* A file that an option names is not always written, and may be left from an earlier compile. */
static void add_file(struct facts *facts, struct entry *entry, size_t index)
{
    const struct command_file *file = &facts->program->command.files[index];
    struct buffer content = {0};
    if (!command_file_is_output(file) || !intern_find(&facts->written, view_of_string(file->path)))
        return;
    if (!file_read(file->path, MAX_OUTPUT_BYTES, &content)) {
        trace_refuse(&facts->trace, REASON_INCOMPLETE_OUTPUT);
    } else if (file->role == OPTION_OUTPUT) {
        add_code(facts, entry, file_parts[index], buffer_view(&content));
    } else {
        add_text(facts, entry, file_parts[index], buffer_view(&content));
    }
}

/* A hit may refresh the times in a cubin's line tables only if the assembler took them from the
 * files. PTX can also give a time of its own, which then differs from the file's. */
static bool can_refresh_times(struct command *command)
{
    struct buffer cubin = {0};
    bool can = command->compiler->only_assembles &&
               file_read(command_file_in(command, OPTION_OUTPUT)->path, MAX_OUTPUT_BYTES, &cubin);
    struct digest before = digest_of(buffer_view(&cubin));
    can =
        can && line_sources_refresh(&cubin) && digest_equal(before, digest_of(buffer_view(&cubin)));
    buffer_release(&cubin);
    return can;
}

enum reason result_collect(struct program *program, const struct supervisor *supervisor,
                           struct view access_log, struct entry *entry, struct digest *key)
{
    struct facts facts = {program, .can_refresh_times = can_refresh_times(&program->command)};
    facts_gather(&facts, access_log);
    for (size_t i = 0; i < program->command.file_count; i++)
        add_file(&facts, entry, i);
    if (entry->part_count == 0) /* As under a --dryrun that came from a variable. */
        trace_refuse(&facts.trace, REASON_UNSERVED_MODE);
    if (supervisor->has_lost_output)
        trace_refuse(&facts.trace, REASON_INCOMPLETE_OUTPUT);
    for (size_t i = 0; i < 2; i++) {
        struct view text = buffer_view(&supervisor->streams[i].copy);
        if (text.size) {
            facts_add_circumstance(&facts, CIRCUMSTANCE_TERMINAL, "");
            add_text(&facts, entry, stream_parts[i], text);
        }
    }
    entry_add_part(entry, ACCESSES_PART, buffer_view(&facts.accesses));
    if (facts.has_line_times && facts.can_refresh_times)
        entry_add_part(entry, LINE_TIMES_PART, view_of_string(""));
    return manifest_add(program->job.tiers, &program->manifest, &facts.trace, key);
}

/* The host's assembler removes an old object, unless that is empty. */
static bool is_made_anew(const struct command *command, const struct command_file *file)
{
    struct stat status;
    return file->role == OPTION_OUTPUT &&
           (command->compiler->renames_output ||
            (command->makes_object && stat(file->path, &status) == 0 && status.st_size > 0));
}

static bool prepare_file(const struct program *program, size_t index, struct output_file *output)
{
    const struct command_file *file = &program->command.files[index];
    struct view stored = entry_part(&program->served, file_parts[index]);
    struct buffer changed = {0};
    bool ok = true;
    if (!stored.data)
        return true;
    if (file->role == OPTION_TEXT_OUTPUT) {
        file_names_fill_in(program, stored, &changed);
    } else if (entry_part(&program->served, LINE_TIMES_PART).data) {
        buffer_add(&changed, stored);
        ok = line_sources_refresh(&changed);
    }
    ok = ok && !changed.failed && command_file_is_output(file) &&
         output_file_prepare(output, file->path, changed.size ? buffer_view(&changed) : stored,
                             is_made_anew(&program->command, file));
    buffer_release(&changed);
    return ok;
}

bool result_write_files(const struct program *program)
{
    struct output_file outputs[COMMAND_MAX_FILES] = {0};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before); /* So that no temporary file is left behind. */
    bool ok = true;
    for (size_t i = 0; ok && i < program->command.file_count; i++)
        ok = prepare_file(program, i, &outputs[i]);
    for (size_t i = 0; i < program->command.file_count; i++)
        ok = output_file_finish(&outputs[i], ok);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}

void result_write_streams(const struct program *program)
{
    for (int i = 0; i < 2; i++) {
        struct buffer text = {0};
        file_names_fill_in(program, entry_part(&program->served, stream_parts[i]), &text);
        file_write(1 + i, buffer_view(&text));
        buffer_release(&text);
    }
}

void result_report_accesses(const struct program *program)
{
    const struct command *command = &program->command;
    access_log_add_all(entry_part(&program->served, ACCESSES_PART));
    for (size_t i = 0; i < command->file_count; i++) {
        if (command->files[i].role == OPTION_INPUT)
            access_log_add(ACCESS_READ, command->files[i].path);
        else if (entry_part(&program->served, file_parts[i]).data)
            access_log_add(ACCESS_WRITE, command->files[i].path);
    }
}
