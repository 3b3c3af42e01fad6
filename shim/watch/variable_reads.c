#include "shim/watch/variable_reads.h"

#include "common/deps/dependency.h"
#include "shim/watch/got.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Never freed. A later value of a name hides the earlier ones. */
struct variable {
    const struct variable *earlier;
    struct digest value;
    char name[];
};

static const struct variable *_Atomic newest;
static atomic_bool is_incomplete;

/* MAKEFLAGS names make's job server, often by a path that is new in each run. */
bool variable_matters(const char *name)
{
    return strcmp(name, "MAKEFLAGS") != 0 &&
           !view_starts_with(view_of_string(name), view_of_string("CUDA_CACHE_"));
}

static const struct variable *find(const struct variable *variable, const char *name)
{
    while (variable && strcmp(variable->name, name) != 0)
        variable = variable->earlier;
    return variable;
}

static void remember(const char *name, struct digest value)
{
    const struct variable *known = find(newest, name);
    if (known && digest_equal(known->value, value))
        return;
    size_t name_bytes = strlen(name) + 1;
    struct variable *variable = malloc(sizeof(*variable) + name_bytes);
    if (!variable) {
        is_incomplete = true;
        return;
    }
    variable->value = value;
    memcpy(variable->name, name, name_bytes);
    do
        variable->earlier = newest;
    while (!atomic_compare_exchange_weak(&newest, &variable->earlier, variable));
}

static char *remembering_getenv(const char *name)
{
    char *value = getenv(name);
    int error = errno;
    if (variable_matters(name))
        remember(name, dependency_digest_of_value(value));
    errno = error;
    return value;
}

static void *choose(const char *symbol, void *context)
{
    (void)context;
    return strcmp(symbol, "getenv") == 0 ? (void *)remembering_getenv : NULL;
}

bool variable_reads_include(const struct object *library)
{
    return got_redirect(library, choose, NULL);
}

bool variable_reads_note(struct buffer *noted)
{
    const struct variable *first = newest;
    for (const struct variable *variable = first; variable; variable = variable->earlier) {
        if (find(first, variable->name) != variable)
            continue;
        buffer_add_sized(noted, view_of(variable->name, strlen(variable->name) + 1));
        buffer_add(noted, digest_view(&variable->value));
    }
    return !noted->failed && !is_incomplete;
}

const char *variable_reads_find_change(struct view noted)
{
    struct cursor cursor = {.rest = noted};
    while (cursor.rest.size) {
        struct view name = cursor_sized(&cursor);
        struct digest before = cursor_digest(&cursor);
        if (cursor.failed || !name.size || name.data[name.size - 1] != '\0')
            return "the stored entry was damaged";
        struct digest now = dependency_digest_of_value(getenv((const char *)name.data));
        if (!digest_equal(before, now))
            return (const char *)name.data;
    }
    return NULL;
}
