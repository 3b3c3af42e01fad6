#include "shim/programs/access_hooks.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/reason.h"
#include "common/base/text.h"
#include "common/deps/clock_macros.h"
#include "common/host/library.h"
#include "shim/programs/access_log.h"
#include "shim/programs/command.h"
#include "shim/programs/file_names.h"
#include "shim/watch/got.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

static enum access_kind look_kind = ACCESS_LOOK;

/* NVIDIA's programs remove their temporary files by listing the folder that holds them. */
static bool has_temporary_files;

static void refuse(enum reason reason)
{
    access_log_add(ACCESS_REFUSAL, reason_name(reason));
}

/* A path that is relative to another folder than the working one cannot be checked later. */
static void report_at(enum access_kind kind, long folder, const char *path)
{
    if (!path || !*path)
        return;
    if (kind == ACCESS_WRITE && file_names_is_temporary_of_nvcc(path))
        has_temporary_files = true;
    if ((int)folder == AT_FDCWD || *path == '/')
        access_log_add(kind, path);
    else
        refuse(REASON_UNTRACED_ACCESS);
}

static void report(enum access_kind kind, const char *path)
{
    report_at(kind, AT_FDCWD, path);
}

static enum access_kind kind_of_flags(long flags)
{
    return (flags & O_ACCMODE) != O_RDONLY || flags & O_CREAT ? ACCESS_WRITE : ACCESS_READ;
}

/* A preprocessor opens thousands of paths, so a read is reported with what the call found. */
static void report_open(long flags, long folder, const char *path, int fd)
{
    enum access_kind kind = kind_of_flags(flags);
    if (kind == ACCESS_READ && (int)folder == AT_FDCWD && path && *path)
        access_log_add_known(kind, path, fd, fd < 0 && errno == ENOENT);
    else
        report_at(kind, folder, path);
}

static enum access_kind kind_of_mode(const char *mode)
{
    return strpbrk(mode, "wa+") ? ACCESS_WRITE : ACCESS_READ;
}

/* The C library searches PATH out of our sight, so its looks are made again here. */
static void report_search(const char *name)
{
    struct view folders = view_of_string(strchr(name, '/') ? NULL : getenv("PATH"));
    char path[PATH_MAX] = "";
    for (struct view folder; access(path, X_OK) != 0 && text_next_field(&folders, ':', &folder);) {
        snprintf(path, sizeof(path), "%.*s%s%s", (int)folder.size, (const char *)folder.data,
                 folder.size ? "/" : "", name);
        access_log_add(ACCESS_LOOK, path);
    }
}

static void report_start(const char *searched_name)
{
    if (searched_name)
        report_search(searched_name);
    access_log_add(ACCESS_STARTS_PROGRAM, "");
}

static void report_failed_start(bool has_failed)
{
    if (has_failed)
        access_log_add(ACCESS_START_IS_SETTLED, "");
}

static void report_listing(const char *path)
{
    report(has_temporary_files ? ACCESS_LOOK : ACCESS_LISTING, path);
}

static void report_resolved(const char *path, bool has_succeeded)
{
    if (path && *path)
        access_log_add_known(ACCESS_LOOK, path, -1, !has_succeeded && errno == ENOENT);
    if (has_succeeded)
        report(ACCESS_RESOLVE, path);
}

/* ptxas exits with 0 when the disk is full. */
static void report_lost_output(bool is_lost)
{
    if (is_lost)
        refuse(REASON_INCOMPLETE_OUTPUT);
}

static void check_stream(FILE *stream)
{
    report_lost_output(__fwritable(stream) && ferror(stream));
}

/* X(function, what to do before it, and after it). Each function takes at most six integers or
 * pointers, a to f, and gives `result`. */
// clang-format off
#define PATH(argument) ((const char *)(argument))
#define WITH_64(X, name, before, after) X(name, before, after) X(name##64, before, after)
#define HOOKED_CALLS(X)                                                                            \
    WITH_64(X, open, , report_open(b, AT_FDCWD, PATH(a), (int)result))                             \
    WITH_64(X, openat, , report_open(c, a, PATH(b), (int)result))                                  \
    WITH_64(X, fopen, report(kind_of_mode(PATH(b)), PATH(a)), )                                    \
    WITH_64(X, freopen, report(kind_of_mode(PATH(b)), PATH(a)), )                                  \
    X(__open_2, , report_open(b, AT_FDCWD, PATH(a), (int)result))                                  \
    X(__open64_2, , report_open(b, AT_FDCWD, PATH(a), (int)result))                                \
    X(__openat_2, , report_open(c, a, PATH(b), (int)result))                                       \
    WITH_64(X, stat, report(look_kind, PATH(a)), )                                                 \
    WITH_64(X, lstat, report(look_kind, PATH(a)), )                                                \
    WITH_64(X, fstatat, report_at(look_kind, a, PATH(b)), )                                        \
    WITH_64(X, __xstat, report(look_kind, PATH(b)), )                                              \
    WITH_64(X, __lxstat, report(look_kind, PATH(b)), )                                             \
    WITH_64(X, __fxstatat, report_at(look_kind, b, PATH(c)), )                                     \
    X(statx, report_at(look_kind, a, PATH(b)), )                                                   \
    X(access, report(ACCESS_LOOK, PATH(a)), )                                                      \
    X(eaccess, report(ACCESS_LOOK, PATH(a)), )                                                     \
    X(faccessat, report_at(ACCESS_LOOK, a, PATH(b)), )                                             \
    X(readlink, report(ACCESS_LOOK, PATH(a)), report(ACCESS_RESOLVE, PATH(a)))                     \
    X(realpath, , report_resolved(PATH(a), result))                                                \
    X(__realpath_chk, , report_resolved(PATH(a), result))                                          \
    X(canonicalize_file_name, , report_resolved(PATH(a), result))                                  \
    X(opendir, report_listing(PATH(a)), )                                                          \
    X(chdir, refuse(REASON_UNTRACED_ACCESS), )                                                     \
    X(fchdir, refuse(REASON_UNTRACED_ACCESS), )                                                    \
    WITH_64(X, creat, report(ACCESS_WRITE, PATH(a)), )                                             \
    WITH_64(X, mkstemp, , report(ACCESS_WRITE, PATH(a)))                                           \
    WITH_64(X, mkstemps, , report(ACCESS_WRITE, PATH(a)))                                          \
    WITH_64(X, mkostemp, , report(ACCESS_WRITE, PATH(a)))                                          \
    X(mkdir, , if ((int)result == 0) report(ACCESS_WRITE, PATH(a)))                                \
    X(rename, report(ACCESS_WRITE, PATH(b)), )                                                     \
    X(link, report(ACCESS_WRITE, PATH(b)), )                                                       \
    X(symlink, report(ACCESS_WRITE, PATH(b)), )                                                    \
    X(fclose, check_stream((FILE *)a), report_lost_output((int)result))                            \
    X(getenv, access_log_add(ACCESS_VARIABLE, PATH(a)), )                                          \
    X(secure_getenv, access_log_add(ACCESS_VARIABLE, PATH(a)), )                                   \
    X(execv, report_start(NULL), report_failed_start(true))                                        \
    X(execve, report_start(NULL), report_failed_start(true))                                       \
    X(execvp, report_start(PATH(a)), report_failed_start(true))                                    \
    X(posix_spawn, report_start(NULL), report_failed_start((int)result))                           \
    X(posix_spawnp, report_start(PATH(b)), report_failed_start((int)result))                       \
    X(system, report_start(NULL), )                                                                \
    X(popen, report_start(NULL), )
// clang-format on

typedef long any_call(long first, ...);

#define DEFINE_HOOK(name, before, after)                                      \
    static void *real_##name;                                                 \
    static long hooked_##name(long a, long b, long c, long d, long e, long f) \
    {                                                                         \
        before;                                                               \
        long result = ((any_call *)real_##name)(a, b, c, d, e, f);            \
        after;                                                                \
        return result;                                                        \
    }
// NOLINTNEXTLINE(performance-no-int-to-ptr,bugprone-macro-parentheses)
HOOKED_CALLS(DEFINE_HOOK)

#ifdef __x86_64__
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#define FSTATAT_GLIBC_VERSION "GLIBC_2.4"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#define FSTATAT_GLIBC_VERSION FIRST_GLIBC_VERSION
#endif

/* An executable that takes a function's address becomes the home of that symbol, with a stub that
 * jumps through the very slot that we redirect. */
static bool lies_in_executable(const void *address)
{
    struct object object;
    return object_find(address, &object) && !*object.name;
}

/* Since glibc 2.33, __xstat and its relatives can be found only by their version. */
static void *find_real(const char *name)
{
    void *real = library_symbol(RTLD_DEFAULT, name);
    if (lies_in_executable(real))
        real = dlsym(RTLD_NEXT, name);
    const char *version = strstr(name, "statat") ? FSTATAT_GLIBC_VERSION : FIRST_GLIBC_VERSION;
    return real ? real : dlvsym(RTLD_NEXT, name, version);
}

static void *choose(const char *symbol, void *context)
{
#define AS_ROW(name, before, after) {#name, (void *)hooked_##name, &real_##name},
    static const struct {
        const char *name;
        void *hook;
        void **real;
    } rows[] = {HOOKED_CALLS(AS_ROW)};
    (void)context;
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++) {
        if (strcmp(symbol, rows[i].name) != 0)
            continue;
        if (!*rows[i].real && !(*rows[i].real = find_real(symbol)))
            refuse(REASON_TRACE_UNAVAILABLE);
        return *rows[i].real ? rows[i].hook : NULL;
    }
    return NULL;
}

bool access_hooks_library_matters(const char *path)
{
    static const char *const others[] = {
        "libc.so",     "libm.so",      "libdl.so",  "librt.so",   "libpthread.so",
        "libgcc_s.so", "libstdc++.so", "ld-linux",  "linux-vdso", "libjitlens",
        "libasan.so",  "libubsan.so",  "libtsan.so"};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        if (strncmp(basename(path), others[i], strlen(others[i])) == 0)
            return false;
    return true;
}

static int list_object(struct dl_phdr_info *info, size_t size, void *headers)
{
    (void)size;
    buffer_add_u64(headers, (uintptr_t)info->dlpi_phdr);
    return 0;
}

/* C++ streams open their files from within libstdc++, so that is redirected too. */
static void redirect_objects(void)
{
    struct buffer headers = {0};
    object_walk(list_object, &headers);
    bool ok = !headers.failed;
    for (struct cursor rest = {.rest = buffer_view(&headers)}; ok && rest.rest.size;) {
        struct object object;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        ok = object_find((const void *)(uintptr_t)cursor_u64(&rest), &object);
        if (ok && (access_hooks_library_matters(object.name) || strstr(object.name, "libstdc++")))
            ok = got_redirect(&object, choose, NULL);
    }
    if (!ok)
        refuse(REASON_TRACE_UNAVAILABLE);
    buffer_release(&headers);
}

static int report_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    if (*info->dlpi_name && access_hooks_library_matters(info->dlpi_name))
        access_log_add(ACCESS_PROGRAM, info->dlpi_name);
    return 0;
}

static uint64_t loads_at_start;

/* A library that was opened later, such as a converter of character sets, counts by its content. */
static void check_late_libraries(void)
{
    if (object_load_count() != loads_at_start)
        object_walk(report_library, NULL);
}

/* The path that was given to exec may be a link, or a script. */
static void report_program(void)
{
    const char *started = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    access_log_add(ACCESS_PROGRAM, started);
    if (!file_is_same_at(started, "/proc/self/exe"))
        access_log_add(ACCESS_TRAIT, TRAIT_RUNS_SCRIPT);
    object_walk(report_library, NULL);
    loads_at_start = object_load_count();
    atexit(check_late_libraries);
}

static bool starts_with(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

static bool records_paths(const char *word)
{
    return command_is_among(
               word, " -g -g1 -g2 -g3 -G --device-debug -lineinfo -generate-line-info "
                     "--generate-line-info --coverage -debug-info-kind -dlto -olto -lto -flto "
                     "-fbranch-probabilities ") ||
           starts_with(word, "--gdwarf") || starts_with(word, "-ggdb") ||
           starts_with(word, "-gdwarf") || starts_with(word, "-gline") ||
           starts_with(word, "-fprofile");
}

/* nvcc starts each step through a shell, and names cicc's folder by a variable of its own. Newer
 * releases of glibc put "--" before the command. */
static bool is_expanded_by_shell(char **word)
{
    if (strcmp(*word++, "-c") != 0)
        return false;
    word += *word && strcmp(*word, "--") == 0;
    const char *command = *word ? *word : "";
    const char *rest = starts_with(command, "\"$CICC_PATH/") ? command + strlen("\"$") : command;
    return strpbrk(rest, "$`") || strstr(rest, " ~/");
}

/* A prefix map can rename the source's temporary folder, so that we miss it in the outputs. */
static bool renames_movable_folder(const char *word)
{
    const char *folder = getenv(MOVABLE_FOLDER_VARIABLE);
    const char *map = strchr(word, '=');
    return folder && map && command_is_among(word, " -ffile-prefix-map -fmacro-prefix-map ") &&
           strncmp(map + 1, folder, MIN(strcspn(map + 1, "="), strlen(folder))) == 0;
}

static void report_option(const char *word)
{
    if (command_is_among(word, " -march -mtune -mcpu ") && strstr(word, "=native"))
        refuse(REASON_NATIVE_TARGET);
    if (command_is_among(word, " -fplugin -fpass-plugin -load ")) /* Its calls are not hooked. */
        refuse(REASON_UNWATCHED_PROGRAM);
    /* Clang tells by the times of its headers whether a precompiled header or module is valid. */
    if (command_is_among(word, " -include-pch -fmodule-file "))
        refuse(REASON_PRECOMPILED_HEADER);
    /* Only a macro's value counts, since reproducible builds define __DATE__ itself. */
    if (clock_macros_in(view_of_string(strchr(word, '='))))
        refuse(REASON_USES_CLOCK);
    if (renames_movable_folder(word))
        access_log_add(ACCESS_TRAIT, TRAIT_SHOWS_FOLDER);
    if (records_paths(word))
        access_log_add(ACCESS_TRAIT, TRAIT_RECORDS_PATHS);
    if (command_is_among(word, " --device-c "))
        access_log_add(ACCESS_TRAIT, TRAIT_RELOCATABLE);
}

/* A host compiler replaces -march=native before it starts its own steps, so that option shows only
 * where it was given. */
static void report_option_file(const char *path)
{
    struct buffer text = {0};
    char *rest = file_read(path, DEPENDENCY_MAX_BYTES, &text) ? (char *)text.data : NULL;
    for (char *word; (word = strsep(&rest, " \t\r\n\"'"));)
        report_option(word);
    buffer_release(&text);
}

/* The arguments of each step are final, wherever nvcc took its own from. */
static void report_traits(char **argv)
{
    if (strstr(argv[0], "__nvcc_device_query"))
        refuse(REASON_NATIVE_TARGET);
    if (argv[1] && is_expanded_by_shell(argv + 1))
        access_log_add(ACCESS_TRAIT, TRAIT_RUNS_SCRIPT);
    bool is_shell = strcmp(basename(argv[0]), "sh") == 0; /* What it starts reports the words. */
    for (char **word = argv + 1; !is_shell && *word; word++) {
        if (**word == '@')
            report_option_file(*word + 1);
        report_option(*word);
    }
}

void access_hooks_install(const char *path, char **argv, const struct compiler *compiler)
{
    if (!access_log_join(path))
        return;
    look_kind = compiler && compiler->only_assembles ? ACCESS_TIME : ACCESS_LOOK;
    report_traits(argv);
    report_program();
    redirect_objects();
    access_log_add(ACCESS_START_IS_SETTLED, "");
}
