#include "tools/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    MAX_MANGLED_BYTES = 16 << 10,
    MAX_DEMANGLED_BYTES = 64 << 10
};

struct printing {
    struct buffer *out;
    size_t start;
    sigjmp_buf give_up; /* The demangler keeps all its state on the stack. */
};

/* A name refers back to its own parts, so a short one can stand for terabytes. */
static void add_part(const char *part, size_t size, void *context)
{
    struct printing *printing = context;
    buffer_add(printing->out, view_of(part, size));
    if (printing->out->failed || printing->out->size - printing->start > MAX_DEMANGLED_BYTES)
        siglongjmp(printing->give_up, 1);
}

static bool print_name(const char *name, struct printing *printing)
{
    if (sigsetjmp(printing->give_up, 0))
        return false;
    /* The demangler's own limit refuses names over 1 KiB, which template libraries exceed. */
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      add_part, printing);
}

bool demangle(const char *name, struct buffer *out)
{
    struct printing printing = {.out = out, .start = out->size};
    if (strncmp(name, "_Z", 2) == 0 && strlen(name) <= MAX_MANGLED_BYTES &&
        print_name(name, &printing))
        return true;
    buffer_truncate(out, printing.start);
    buffer_add_string(out, name);
    return false;
}
