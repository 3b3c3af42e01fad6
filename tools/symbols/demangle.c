#include "tools/symbols/demangle.h"

#include "tools/base/keyed_rows.h"
#include "tools/base/names.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    MAX_MANGLED_BYTES = 16 << 10,
    MAX_DEMANGLED_BYTES = 64 << 10
};

struct printing {
    struct buffer *out;
    size_t start;
    sigjmp_buf give_up; /* Safe to jump to, since the demangler allocates only on the stack. */
};

/* A mangled name may refer back to its own parts, so a short one can expand to terabytes. */
static void add_part(const char *part, size_t size, void *context)
{
    struct printing *printing = context;
    buffer_add(printing->out, view_of(part, size));
    if (printing->out->size - printing->start > MAX_DEMANGLED_BYTES)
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

const char *demangle_name(const char *name)
{
    static struct keyed_rows answers;
    if (!name || strncmp(name, "_Z", 2) != 0)
        return name;
    const char **answer = KEYED_ROW(&answers, name, const char *);
    if (!*answer) {
        struct buffer text = {0};
        demangle(name, &text);
        *answer = name_from_buffer(&text);
    }
    return *answer;
}
