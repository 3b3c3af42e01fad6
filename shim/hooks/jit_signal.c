#include "shim/hooks/jit_signal.h"

#include "shim/hooks/route.h"
#include "shim/hooks/scope.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* Shared with entry.S. */
extern char jit_signal_entry[];
void *_Atomic jit_signal_real;
_Atomic uint32_t jit_signal_compiles;
THREAD_LOCAL uint32_t jit_signal_compiles_here;

void *jit_signal_wrap(void *real)
{
    /* The driver may close its compiler and open it again elsewhere; it has one at a time. */
    if (real != jit_signal_entry)
        jit_signal_real = real;
    return jit_signal_entry;
}

/* The driver calls the first dlsym in the search order, which may be another interposer's. */
bool jit_signal_is_watchable(void)
{
    struct object object;
    return object_find((const void *)dlsym, &object) && scope_is_ours(&object);
}

struct jit_signal jit_signal_read(void)
{
    return (struct jit_signal){.watched = jit_signal_real != NULL,
                               .compiles_here = jit_signal_compiles_here,
                               .compiles = jit_signal_compiles};
}
