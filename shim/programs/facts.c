#include "shim/programs/facts.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/deps/movable_folder.h"
#include "shim/programs/access_log.h"
#include "shim/programs/circumstances.h"
#include "shim/programs/file_names.h"

#include <errno.h>
#include <stdlib.h>

void facts_add_circumstance(struct facts *facts, const char *name, const char *subject)
{
    struct buffer whole = {0};
    buffer_printf(&whole, "%s%s", name, subject);
    struct digest value = circumstance_value(buffer_string(&whole), &facts->files, facts->program);
    if (whole.failed || stamp_digest_is_blank(value))
        trace_refuse(&facts->trace, REASON_UNKNOWN_COMPILER);
    trace_note_value(&facts->trace, buffer_string(&whole), value);
    buffer_release(&whole);
}

void facts_add_file_names(struct facts *facts)
{
    const struct command *command = &facts->program->command;
    for (size_t i = 0; i < command->file_count; i++)
        facts_add_circumstance(facts, CIRCUMSTANCE_FILE_NAME, command->files[i].label);
}

/* The index of the command's file of that path, or SIZE_MAX. Clang makes its output's path
 * absolute. */
static size_t find_file(const struct program *program, const char *path)
{
    const char *within = dependency_path_within(path, program->working_folder);
    for (size_t i = 0; i < program->command.file_count; i++) {
        const char *given = program->command.files[i].path;
        if (strcmp(given, path) == 0 || (within && *within && strcmp(given, within + 1) == 0))
            return i;
    }
    return SIZE_MAX;
}

/* They tell of the machine, and no compiler's output is known to depend on them. But ordinary files
 * can be reached through /proc: Bazel calls its working folder /proc/self/cwd. */
static bool is_of_the_system(const char *path)
{
    if (dependency_path_within(path, "/proc"))
        return !strstr(path, "/cwd") && !strstr(path, "/root");
    return command_is_among(path, " /dev/null /dev/tty /dev/urandom ") ||
           dependency_path_within(path, "/sys");
}

/* Such a path leads to another file in each process. */
static bool is_descriptor(const char *path)
{
    return command_is_among(path, " /dev/stdin /dev/stdout /dev/stderr ") ||
           dependency_path_within(path, "/dev/fd") ||
           (dependency_path_within(path, "/proc") && strstr(path, "/fd/"));
}

/* A file that outlasts the compile and is no known output would be missing after a hit. */
static void note_write(struct facts *facts, const char *path)
{
    const struct command *command = &facts->program->command;
    size_t index = find_file(facts->program, path);
    bool is_output = index != SIZE_MAX && command_file_is_output(&command->files[index]);
    struct stat status;
    if (!is_output && !is_of_the_system(path) && lstat(path, &status) == 0)
        trace_refuse(&facts->trace, REASON_WRITES_FILES);
    intern_add(&facts->written, view_of_string(is_output ? command->files[index].path : path));
}

static void note_writes_and_starts(struct facts *facts, struct view log)
{
    struct cursor rest = {.rest = log};
    long unsettled_starts = 1; /* The compiler itself. */
    for (struct access access; access_next(&rest, &access);) {
        if (access.kind == ACCESS_WRITE)
            note_write(facts, access.name);
        if ((access.kind == ACCESS_READ || access.kind == ACCESS_WRITE) &&
            is_descriptor(access.name))
            trace_refuse(&facts->trace, REASON_STANDARD_STREAM);
        unsettled_starts += access.kind == ACCESS_STARTS_PROGRAM;
        unsettled_starts -= access.kind == ACCESS_START_IS_SETTLED;
    }
    if (unsettled_starts || rest.failed)
        trace_refuse(&facts->trace, REASON_UNWATCHED_PROGRAM);
}

/* A later run may have another PATH, in which the same name leads to another program. */
static void note_search(struct facts *facts, const char *path)
{
    struct view folder = view_of(path, (size_t)(basename(path) - path));
    struct view folders = view_of_string(getenv("PATH"));
    for (struct view listed; *basename(path) && text_next_field(&folders, ':', &listed);) {
        if (view_starts_with(folder, listed) && folder.size <= listed.size + 1) {
            facts_add_circumstance(facts, CIRCUMSTANCE_SEARCH, basename(path));
            return;
        }
    }
}

/* Most paths that are sought in vain lie below a folder that does not exist. One fact about that
 * folder stands for them all, and saves a hit thousands of system calls. */
static void note_absence(struct facts *facts, const char *path)
{
    char *absent = strdup(path);
    for (char *slash; absent && (slash = strrchr(absent, '/')) && slash > absent;) {
        *slash = '\0';
        const struct dependency *folder = stat_cache_look(&facts->files, absent);
        if (!folder || folder->kind != DEPENDENCY_ABSENT) {
            *slash = '/';
            break;
        }
    }
    trace_note_open(&facts->trace, absent ? absent : path, NULL, ENOENT);
    free(absent);
}

/* The path under which `key` was first met; NULL if that is now. */
static const char *find_first_path(struct first_paths *first, struct view key, const char *path)
{
    size_t known = first->keys.count;
    uint32_t number = intern_add(&first->keys, key);
    if (number > known)
        buffer_add(&first->paths, view_of(path, strlen(path) + 1));
    struct view paths = buffer_view(&first->paths);
    struct view found = {0};
    while (number <= known && number-- > 0 && text_next_field(&paths, '\0', &found))
        continue;
    return (const char *)found.data;
}

static bool has_pragma_once(struct view text)
{
    static const char pragma[] = "pragma";
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data;
         at != end && (at = memmem(at, (size_t)(end - at), pragma, strlen(pragma)));) {
        at += strlen(pragma);
        if (view_starts_with(text_trim(view_of(at, (size_t)(end - at))), view_of_string("once")))
            return true;
    }
    return false;
}

/* GCC takes two headers with "#pragma once" for one if their texts and their times are equal. */
static void note_twin_headers(struct facts *facts, const struct access *read, struct view text)
{
    if (!has_pragma_once(text))
        return;
    const char *twin =
        find_first_path(&facts->once_headers, digest_view(&read->content), read->name);
    if (twin && !file_is_same_at(twin, read->name)) {
        facts_add_circumstance(facts, CIRCUMSTANCE_TIME, twin);
        facts_add_circumstance(facts, CIRCUMSTANCE_TIME, read->name);
    }
}

static bool text_uses_source_folder(const struct program *program, const char *path,
                                    struct view text)
{
    bool is_own = strcmp(path, program->command.source) == 0;
    return program->source_folder &&
           (is_own ? movable_folder_is_used_by_text(program->source_folder, text)
                   : movable_folder_is_used_by_file(program->source_folder, path, text));
}

/* A shell reads these variables without any call that we could watch. */
static bool is_script_with_clock_or_random(struct view text)
{
    static const char *const names[] = {"RANDOM", "EPOCHSECONDS", "EPOCHREALTIME"};
    for (size_t i = 0; view_starts_with(text, view_of_string("#!")) && i < ARRAY_COUNT(names); i++)
        if (view_contains(text, view_of_string(names[i])))
            return true;
    return false;
}

static void note_text(struct facts *facts, const struct access *read, struct dependency *file)
{
    if (!stat_cache_read(&facts->files, read->name, file) ||
        !digest_equal(file->content, read->content)) {
        trace_refuse(&facts->trace, REASON_HEADER_UNSTABLE);
        return;
    }
    struct view text = view_of(facts->files.text.data, file->stamp.size_bytes);
    trace_note_file(&facts->trace, read->name, file);
    trace_scan_text(&facts->trace, text);
    if (is_script_with_clock_or_random(text))
        trace_refuse(&facts->trace, REASON_USES_CLOCK);
    note_twin_headers(facts, read, text);
    if (text_uses_source_folder(facts->program, read->name, text))
        facts_add_circumstance(facts, CIRCUMSTANCE_SOURCE_PATH, "");
}

/* GCC opens a system header by its real path, and seeks that header's neighbours there. So each
 * component of the path becomes a fact: whether it is a symbolic link, and to where. The source is
 * skipped, since the key or the guards of its temporary folder already cover its real path. */
static void note_links(struct facts *facts, const char *path)
{
    if (strcmp(path, facts->program->command.source) == 0)
        return;
    struct buffer part = {0};
    for (size_t size = 1; path[size - 1]; size++) {
        size_t known = facts->resolved.count;
        if ((path[size] && path[size] != '/') ||
            intern_add(&facts->resolved, view_of(path, size)) <= known)
            continue;
        buffer_truncate(&part, 0);
        buffer_add(&part, view_of(path, size));
        if (!is_of_the_system(buffer_string(&part)))
            facts_add_circumstance(facts, CIRCUMSTANCE_LINK, buffer_string(&part));
    }
    if (part.failed || facts->resolved.failed)
        trace_refuse(&facts->trace, REASON_OUT_OF_MEMORY);
    buffer_release(&part);
}

/* Compilers look at these folders for reasons of their own. */
static bool is_working_or_temporary(const struct program *program, const char *path)
{
    const char *folders[] = {program->working_folder, getenv("PWD"), getenv("TMPDIR")};
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
        if (folders[i] && strcmp(path, folders[i]) == 0)
            return true;
    return false;
}

/* A script may test for a folder. A preprocessor may warn that one on its path is missing, and does
 * not search one that is also there under another name. */
static void note_folder(struct facts *facts, const char *path)
{
    const struct program *program = facts->program;
    struct stat status;
    bool is_named = view_contains(buffer_view(&program->command.options), view_of_string(path));
    if (stat(path, &status) != 0 || (!is_named && is_working_or_temporary(program, path)))
        return;
    if ((is_named && program->command.compiler->preprocesses) || facts->has_run_script) {
        trace_note_open(&facts->trace, path, &status, 0);
        note_links(facts, path);
    }
    const struct file_identity identity = {status.st_dev, status.st_ino};
    const char *first =
        find_first_path(&facts->folders, view_of(&identity, sizeof(identity)), path);
    struct buffer pair = {0};
    if (first && strcmp(first, path) != 0) {
        buffer_printf(&pair, "%s" CIRCUMSTANCE_PAIR "%s", first, path);
        facts_add_circumstance(facts, CIRCUMSTANCE_SAME_FOLDER, buffer_string(&pair));
    }
    buffer_release(&pair);
}

static void note_path(struct facts *facts, const struct access *access)
{
    if (access->kind == ACCESS_LOOK)
        note_search(facts, access->name);
    struct dependency *now = stat_cache_look(&facts->files, access->name);
    enum dependency_kind kind = now && now->kind == DEPENDENCY_TEXT ? DEPENDENCY_FILE
                                : now                               ? now->kind
                                                                    : DEPENDENCY_OTHER;
    if (kind == DEPENDENCY_OTHER || kind != access->found)
        trace_refuse(&facts->trace,
                     kind == DEPENDENCY_OTHER ? REASON_SPECIAL_FILE : REASON_HEADER_UNSTABLE);
    else if (kind == DEPENDENCY_ABSENT)
        note_absence(facts, access->name);
    else if (kind == DEPENDENCY_FILE && access->kind == ACCESS_READ)
        note_text(facts, access, now);
    else
        trace_note_file(&facts->trace, access->name, now);
}

/* A wrapper script may run `date`, and pass the time to the host compiler as a macro. ccache reads
 * its variables without any call that we could watch. */
static void note_program(struct facts *facts, const char *path)
{
    if (strcmp(basename(path), "date") == 0)
        trace_refuse(&facts->trace, REASON_USES_CLOCK);
    char *real = realpath(path, NULL);
    if (real && strcmp(basename(real), "ccache") == 0)
        trace_refuse(&facts->trace, REASON_UNTRACED_ACCESS);
    free(real);
    facts_add_circumstance(facts, CIRCUMSTANCE_PROGRAM, path);
}

static void note_trait(struct facts *facts, const char *trait)
{
    bool records_paths = strcmp(trait, TRAIT_RECORDS_PATHS) == 0;
    const struct compiler *compiler = facts->program->command.compiler;
    facts->is_relocatable |= strcmp(trait, TRAIT_RELOCATABLE) == 0;
    if (strcmp(trait, TRAIT_RUNS_SCRIPT) == 0) {
        facts->has_run_script = true;
        facts_add_circumstance(facts, CIRCUMSTANCE_ENVIRONMENT, "");
        facts_add_circumstance(facts, DEPENDENCY_WORKING_FOLDER, "");
    }
    if (strcmp(trait, TRAIT_SHOWS_FOLDER) == 0 && compiler->is_driver)
        facts_add_circumstance(facts, CIRCUMSTANCE_SOURCE_PATH, "");
    if (records_paths && !compiler->only_assembles)
        facts_add_circumstance(facts, DEPENDENCY_WORKING_FOLDER, "");
    if (records_paths && compiler->is_driver) {
        facts_add_circumstance(facts, CIRCUMSTANCE_SOURCE_PATH, "");
        facts_add_file_names(facts);
    }
}

static void note_variable(struct facts *facts, const char *name)
{
    const char *folder = facts->program->source_folder;
    if (!circumstance_variable_matters(name))
        return;
    facts_add_circumstance(facts, name, "");
    trace_scan_options(&facts->trace, getenv(name));
    if (folder && movable_folder_is_used_by_text(folder, view_of_string(getenv(name))))
        facts_add_circumstance(facts, CIRCUMSTANCE_SOURCE_PATH, "");
}

static void note_time(struct facts *facts, const char *path)
{
    facts->has_line_times = true;
    facts_add_circumstance(facts, facts->can_refresh_times ? CIRCUMSTANCE_SIZE : CIRCUMSTANCE_TIME,
                           path);
}

static bool is_look_at_folder(const struct access *access)
{
    return access->kind == ACCESS_LOOK && access->found == DEPENDENCY_FOLDER;
}

static void note_access(struct facts *facts, const struct access *access)
{
    bool is_driver = facts->program->command.compiler->is_driver;
    if (is_look_at_folder(access))
        note_folder(facts, access->name);
    else if (access->kind == ACCESS_LISTING)
        facts_add_circumstance(facts, CIRCUMSTANCE_LISTING, access->name);
    else if (access->kind == ACCESS_LOOK || access->kind == ACCESS_READ)
        note_path(facts, access);
    else if (access->kind == ACCESS_VARIABLE)
        note_variable(facts, access->name);
    else if (access->kind == ACCESS_TRAIT)
        note_trait(facts, access->name);
    else if (access->kind == ACCESS_REFUSAL)
        trace_refuse(&facts->trace, reason_from_name(access->name));
    else if (access->kind == ACCESS_PROGRAM && is_driver) /* A step's own are in its key. */
        note_program(facts, access->name);
    else if (access->kind == ACCESS_RESOLVE)
        note_links(facts, access->name);
    else if (access->kind == ACCESS_TIME)
        note_time(facts, access->name);
}

/* Whether the path is one of the compile's own: an output, a temporary file, or an input whose
 * content is in the key. */
static bool is_own_file(struct facts *facts, const struct access *access)
{
    const struct program *program = facts->program;
    size_t index = find_file(program, access->name);
    if (index != SIZE_MAX && program->command.files[index].role == OPTION_INPUT &&
        access->kind == ACCESS_READ &&
        !digest_equal(access->content, program->input_contents[index]))
        trace_refuse(&facts->trace, REASON_HEADER_UNSTABLE);
    return index != SIZE_MAX || is_of_the_system(access->name) ||
           intern_find(&facts->written, view_of_string(access->name)) ||
           (access->found == DEPENDENCY_ABSENT && access->kind != ACCESS_TIME &&
            strstr(access->name, NVCC_TEMPORARY_PREFIX));
}

static bool is_a_fact(struct facts *facts, const struct access *access)
{
    if (access->kind == ACCESS_LOOK || access->kind == ACCESS_READ || access->kind == ACCESS_TIME ||
        access->kind == ACCESS_RESOLVE)
        return !is_own_file(facts, access);
    return access->kind != ACCESS_WRITE && access->kind < ACCESS_STARTS_PROGRAM;
}

static bool has_failed(const struct first_paths *first)
{
    return first->keys.failed || first->paths.failed;
}

void facts_gather(struct facts *facts, struct view access_log)
{
    struct intern seen = {0};
    struct cursor rest = {.rest = access_log};
    note_writes_and_starts(facts, access_log);
    for (struct view before = rest.rest;; before = rest.rest) {
        struct access access;
        size_t seen_count = seen.count;
        if (facts->trace.unusable || !access_next(&rest, &access))
            break;
        struct view encoded = view_of(before.data, before.size - rest.rest.size);
        if (intern_add(&seen, encoded) <= seen_count || !is_a_fact(facts, &access))
            continue;
        note_access(facts, &access);
        if (access.kind != ACCESS_PROGRAM && access.kind != ACCESS_TRAIT &&
            !is_look_at_folder(&access))
            buffer_add(&facts->accesses, encoded);
    }
    if (seen.failed || facts->written.failed || facts->accesses.failed ||
        has_failed(&facts->once_headers) || has_failed(&facts->folders))
        trace_refuse(&facts->trace, REASON_OUT_OF_MEMORY);
    intern_release(&seen);
}
