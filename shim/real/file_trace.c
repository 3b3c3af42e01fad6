#include "shim/real/file_trace.h"

#include "common/base/array.h"
#include "shim/real/file_trace_imports.h"
#include "shim/real/got.h"
#include "shim/real/print_count.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

/* A function of each library that is redirected. One that finds no room is redirected each time. */
static const void *_Atomic redirected[16];

/* The process in which a thread is writing slots, or 0. The child of a fork takes over its
 * parent's turn, and does the work again. */
static _Atomic pid_t writer;

static void take_turn(void)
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
    if (!object_find(function, &object))
        return false;
    file_trace_imports_bind();
    take_turn();
    bool done =
        is_redirected(function) ||
        (got_redirect(&object, file_trace_imports_choose, NULL) && print_count_include(&object));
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
    file_trace_imports_start(trace);
    errno = error;
}

void file_trace_end(void)
{
    int error = errno;
    file_trace_imports_stop();
    errno = error;
}
