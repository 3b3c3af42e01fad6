/* libunwind is a hazard to its host twice over. In the global scope it would replace libgcc's
 * _Unwind functions. And it keeps a pipe, which it goes on writing to after the host has closed
 * the descriptors and reused their numbers. So it is loaded for one walk at a time, and its pipe
 * is ours to make and to close. */
#include "shim/real/unwind.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/library.h"
#include "shim/real/got.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

#define LIBUNWIND "libunwind.so.8"

struct trace {
    const void **addresses;
    size_t count, capacity;
};

struct api {
    int (*init)(unw_cursor_t *, unw_context_t *);
    int (*step)(unw_cursor_t *);
    int (*get_register)(unw_cursor_t *, unw_regnum_t, unw_word_t *);
};

#define QUOTED(name) #name
#define SYMBOL(macro, member)                       \
    {                                               \
        QUOTED(macro), offsetof(struct api, member) \
    }
static const struct library_symbol symbols[] = {
    SYMBOL(unw_init_local, init), SYMBOL(unw_step, step), SYMBOL(unw_get_reg, get_register)};

static atomic_flag is_walking = ATOMIC_FLAG_INIT;
static _Thread_local bool is_our_walk;
static int *pipe_ends; /* libunwind's own variable. */

static bool add_address(struct trace *trace, uintptr_t address)
{
    if (address) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        trace->addresses[trace->count++] = (const void *)address;
    return trace->count < trace->capacity;
}

static int make_pipe(int ends[2], int flags)
{
    if (pipe2(ends, flags | O_CLOEXEC) != 0)
        return -1;
    ends[0] = file_move_above_stdio(ends[0]);
    ends[1] = file_move_above_stdio(ends[1]);
    if (is_our_walk)
        pipe_ends = ends;
    return 0;
}

static void close_pipe(void)
{
    for (size_t i = 0; pipe_ends && i < 2; i++) {
        file_close(pipe_ends[i]);
        pipe_ends[i] = -1;
    }
    pipe_ends = NULL;
}

static void *choose_pipe(const char *symbol, void *found)
{
    if (strcmp(symbol, "pipe2") != 0)
        return NULL;
    *(bool *)found = true;
    return (void *)make_pipe;
}

static void walk(const struct api *api, struct trace *trace)
{
    /* On the heap: some processors' cursors would fill a small thread stack. */
    struct {
        unw_context_t context;
        unw_cursor_t cursor;
    } *state = calloc(1, sizeof(*state));
    unw_word_t address = 0;
    if (state && getcontext((ucontext_t *)&state->context) == 0 &&
        api->init(&state->cursor, &state->context) == 0)
        while (api->step(&state->cursor) > 0 &&
               api->get_register(&state->cursor, UNW_REG_IP, &address) == 0 &&
               add_address(trace, address))
            continue;
    free(state);
}

static void walk_with_libunwind(struct trace *trace)
{
    /* One that is loaded already is the host's, pipe and all. */
    void *handle = library_open(LIBUNWIND, RTLD_NOLOAD);
    bool is_ours = !handle;
    if (is_ours)
        handle = library_open(LIBUNWIND, 0);

    struct api api;
    struct object object;
    bool has_pipe = false;
    if (handle && is_ours && library_bind(handle, symbols, ARRAY_COUNT(symbols), &api) &&
        library_object(handle, &object) && got_redirect(&object, choose_pipe, &has_pipe) &&
        has_pipe) {
        is_our_walk = true;
        walk(&api, trace);
        is_our_walk = false;
        close_pipe();
    }
    if (handle)
        dlclose(handle);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *trace)
{
    return add_address(trace, _Unwind_GetIP(frame)) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

size_t unwind_stack(const void **addresses, size_t capacity)
{
    struct trace trace = {addresses, 0, capacity};
    /* Never wait: this thread may hold the loader's lock, which the other walk needs. */
    if (!atomic_flag_test_and_set(&is_walking)) {
        walk_with_libunwind(&trace);
        atomic_flag_clear(&is_walking);
    }
    if (trace.count == 0)
        _Unwind_Backtrace(add_frame, &trace);
    return trace.count;
}
