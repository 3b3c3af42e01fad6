/* NVRTC 12 and 13 find and read headers with stat and fopen alone, on the calling thread. Those
 * calls are recorded. Any other use of files still goes through, and makes the trace unusable. */
#include "shim/watch/file_trace.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/host/headroom.h"
#include "common/host/library.h"
#include "common/host/loader.h"
#include "shim/watch/got.h"
#include "shim/watch/print_count.h"
#include "shim/watch/variable_reads.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

/* A stream that the compiler has opened, with a buffer of ours that holds the whole file. */
struct file_copy {
    struct file_copy *next;
    FILE *stream;
    char bytes[];
};

static _Thread_local struct {
    struct trace *trace;
    struct file_copy *copies;
    unsigned worker_accesses_at_start;
    unsigned prints_at_start;
    bool is_worker; /* A traced library started this thread. */
} thread;

/* We cannot tell which compile a worker thread serves, so its accesses spoil all open traces. */
static atomic_uint worker_accesses;

/* Call for each access to a file. Returns the trace to record it in, or NULL. */
static struct trace *begin_access(void)
{
    if (thread.is_worker)
        worker_accesses++;
    return thread.trace && !thread.trace->unusable ? thread.trace : NULL;
}

static int traced_stat(const char *path, struct stat *status)
{
    struct trace *trace = begin_access();
    int result = stat(path, status);
    int error = errno;
    if (trace)
        trace_note_status(trace, path, status, result == 0 ? 0 : error);
    errno = error;
    return result;
}

/* The name of stat before glibc 2.33. 64-bit systems have one layout. */
static int traced_xstat(int layout, const char *path, struct stat *status)
{
    (void)layout;
    return traced_stat(path, status);
}

/* Makes the stream take in the whole file with one read. The compiler then gets the very bytes
 * that were hashed, whatever happens to the file. */
static enum reason read_whole_file(FILE *stream, uint64_t size, struct view *text)
{
    if (size > DEPENDENCY_MAX_BYTES)
        return REASON_SPECIAL_FILE;
    struct file_copy *copy =
        headroom_for_memory(size) ? malloc(sizeof(*copy) + size + BUFSIZ) : NULL;
    if (!copy || setvbuf(stream, copy->bytes, _IOFBF, size + BUFSIZ) != 0) {
        free(copy);
        return REASON_OUT_OF_MEMORY;
    }
    /* NVRTC reads with getc on this thread, which locks for every byte in a threaded process. */
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    copy->stream = stream;
    copy->next = thread.copies;
    thread.copies = copy;

    int first = getc(stream);
    bool ok = first == EOF ? !ferror(stream) : ungetc(first, stream) == first;
    clearerr(stream);
    *text = view_of(copy->bytes, size);
    ok = ok && lseek(fileno(stream), 0, SEEK_CUR) == (off_t)size;
    return ok ? REASON_NONE : REASON_HEADER_UNSTABLE;
}

static void note_stream(struct trace *trace, const char *path, FILE *stream)
{
    uint64_t opened_ns = clock_read_ns(CLOCK_REALTIME);
    struct stat status;
    int error = fstat(fileno(stream), &status) == 0 ? 0 : errno;
    if (error || !S_ISREG(status.st_mode)) {
        trace_note_open(trace, path, &status, error);
        return;
    }
    struct file_stamp stamp = dependency_of_status(&status, 0).stamp;
    bool is_settled = file_stamp_settle(fileno(stream), &stamp, opened_ns);
    struct view text;
    enum reason reason = read_whole_file(stream, (uint64_t)status.st_size, &text);
    if (reason)
        trace_refuse(trace, reason);
    else
        trace_note_text(trace, path, &status, is_settled, text);
}

static FILE *traced_fopen(const char *path, const char *mode)
{
    struct trace *trace = begin_access();
    FILE *stream = fopen(path, mode);
    if (!trace)
        return stream;
    int error = errno;
    if (strpbrk(mode, "wa+"))
        trace_refuse(trace, REASON_WRITES_FILES);
    else if (stream)
        note_stream(trace, path, stream);
    else if (error == EACCES && access(path, F_OK) == 0) /* No stat shows a later right to read. */
        trace_refuse(trace, REASON_SPECIAL_FILE);
    else
        trace_note_open(trace, path, NULL, error);
    errno = error;
    return stream;
}

static int traced_fclose(FILE *stream)
{
    struct file_copy **link = &thread.copies;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    struct file_copy *copy = *link;
    if (copy)
        *link = copy->next;
    int result = fclose(stream);
    int error = errno;
    free(copy);
    errno = error;
    return result;
}

/* PWD names the working folder, which the request's key covers where it matters. */
static char *traced_getenv(const char *name)
{
    char *value = getenv(name);
    int error = errno;
    if (thread.trace && variable_matters(name) && strcmp(name, "PWD") != 0)
        trace_note_variable(thread.trace, name, value);
    errno = error;
    return value;
}

static char *traced_getcwd(char *buffer, size_t size)
{
    char *folder = getcwd(buffer, size);
    if (thread.trace && folder)
        trace_note_working_folder(thread.trace, folder);
    return folder;
}

struct worker {
    void *(*run)(void *argument);
    void *argument;
};

static void *run_worker(void *owned)
{
    struct worker worker = *(struct worker *)owned;
    free(owned);
    thread.is_worker = true;
    return worker.run(worker.argument);
}

static int traced_pthread_create(pthread_t *id, const pthread_attr_t *attributes,
                                 void *(*run)(void *), void *argument)
{
    struct worker *worker = malloc(sizeof(*worker));
    if (!worker) {
        worker_accesses++;
        return pthread_create(id, attributes, run, argument);
    }
    *worker = (struct worker){run, argument};
    int error = pthread_create(id, attributes, run_worker, worker);
    if (error)
        free(worker);
    return error;
}

/* The file calls that we cannot record: those that NVRTC imports today, and their relatives. */
// clang-format off
#define READING_CALLS(X)                                                                        \
    X(open) X(open64) X(openat) X(openat64) X(__open_2) X(__open64_2) X(__openat_2)             \
    X(freopen) X(freopen64) X(access) X(faccessat) X(euidaccess) X(eaccess)                     \
    X(lstat) X(lstat64) X(__lxstat) X(__lxstat64) X(fstatat) X(fstatat64) X(__fxstatat)         \
    X(__fxstatat64) X(statx) X(statfs) X(statfs64) X(statvfs) X(statvfs64)                      \
    X(realpath) X(__realpath_chk) X(canonicalize_file_name) X(readlink) X(readlinkat)           \
    X(__readlink_chk) X(opendir) X(scandir) X(scandir64) X(glob) X(glob64) X(nftw) X(nftw64)    \
    X(chdir) X(fchdir) X(fork) X(system) X(popen) X(posix_spawn) X(posix_spawnp)
#define WRITING_CALLS(X)                                                                        \
    X(creat) X(creat64) X(mkdir) X(mkdirat) X(mkdtemp) X(mkstemp) X(mkstemp64) X(remove)        \
    X(rmdir) X(unlink) X(unlinkat) X(rename) X(renameat) X(link) X(symlink) X(chmod) X(truncate)
// clang-format on

/* Each takes at most six integers or pointers, which travel in registers. */
typedef long any_call(long first, ...);

static void refuse_access(enum reason reason)
{
    struct trace *trace = begin_access();
    if (trace)
        trace_refuse(trace, reason);
}

#define DEFINE_REFUSAL(name, reason)                                           \
    static void *_Atomic real_##name;                                          \
    static long refused_##name(long a, long b, long c, long d, long e, long f) \
    {                                                                          \
        refuse_access(reason);                                                 \
        return ((any_call *)atomic_load(&real_##name))(a, b, c, d, e, f);      \
    }
#define DEFINE_READING(name) DEFINE_REFUSAL(name, REASON_UNTRACED_ACCESS)
#define DEFINE_WRITING(name) DEFINE_REFUSAL(name, REASON_WRITES_FILES)
READING_CALLS(DEFINE_READING)
WRITING_CALLS(DEFINE_WRITING)

#define AS_IMPORT(name) {#name, (void *)refused_##name, &real_##name},

static const struct import {
    const char *name;
    void *replacement;
    void *_Atomic *real; /* NULL where the replacement calls the C library by name. */
} IMPORTS[] = {{"stat", (void *)traced_stat, NULL},
               {"stat64", (void *)traced_stat, NULL},
               {"__xstat", (void *)traced_xstat, NULL},
               {"__xstat64", (void *)traced_xstat, NULL},
               {"fopen", (void *)traced_fopen, NULL},
               {"fopen64", (void *)traced_fopen, NULL},
               {"fclose", (void *)traced_fclose, NULL},
               {"getenv", (void *)traced_getenv, NULL},
               {"getcwd", (void *)traced_getcwd, NULL},
               {"pthread_create", (void *)traced_pthread_create, NULL},
               READING_CALLS(AS_IMPORT) WRITING_CALLS(AS_IMPORT)};

/* It enters the dynamic loader, so hold no lock. */
static void bind_real_functions(void)
{
    for (size_t i = 0; i < ARRAY_COUNT(IMPORTS); i++)
        if (IMPORTS[i].real && !*IMPORTS[i].real)
            *IMPORTS[i].real = library_symbol(RTLD_DEFAULT, IMPORTS[i].name);
}

static void *choose(const char *symbol, void *context)
{
    (void)context;
    for (size_t i = 0; i < ARRAY_COUNT(IMPORTS); i++)
        if (strcmp(symbol, IMPORTS[i].name) == 0)
            return !IMPORTS[i].real || *IMPORTS[i].real ? IMPORTS[i].replacement : NULL;
    return NULL;
}

/* One function of each redirected library. Any further library is redirected at every use. */
static const void *_Atomic redirected[16];

/* A spin lock on redirecting: the pid of the process that holds it, or 0. The child of a fork has
 * another pid, so it can take a lock that its parent held. */
static _Atomic pid_t writer;

static void lock_redirection(void)
{
    pid_t self = getpid();
    while (atomic_exchange(&writer, self) == self)
        sched_yield();
}

static bool is_redirected(const void *function)
{
    for (size_t i = 0; i < ARRAY_COUNT(redirected); i++)
        if (redirected[i] == function)
            return true;
    return false;
}

static void remember(const void *function)
{
    for (size_t i = 0; i < ARRAY_COUNT(redirected) && !is_redirected(function); i++)
        if (!redirected[i])
            redirected[i] = function;
}

static bool redirect(const void *function)
{
    struct object object;
    if (!object_find(function, &object) || !loader_wait())
        return false;
    bind_real_functions();
    lock_redirection();
    bool done = is_redirected(function) ||
                (got_redirect(&object, choose, NULL) && print_count_include(&object));
    if (done)
        remember(function);
    writer = 0;
    return done;
}

void file_trace_begin(const void *function, struct trace *trace)
{
    int error = errno;
    if (!is_redirected(function) && !redirect(function))
        trace_refuse(trace, REASON_TRACE_UNAVAILABLE);
    thread.trace = trace;
    thread.worker_accesses_at_start = worker_accesses;
    thread.prints_at_start = print_count();
    errno = error;
}

void file_trace_end(void)
{
    if (worker_accesses != thread.worker_accesses_at_start)
        trace_refuse(thread.trace, REASON_UNTRACED_ACCESS);
    if (print_count() != thread.prints_at_start)
        trace_refuse(thread.trace, REASON_COMPILER_PRINTED);
    thread.trace = NULL;
    /* The buffer of a stream that the library left open is leaked, since it may still be read. */
    thread.copies = NULL;
}
