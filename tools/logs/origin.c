#include "tools/logs/origin.h"

#include "common/base/array.h"
#include "common/cuda/known_library.h"
#include "tools/base/keyed_rows.h"
#include "tools/files/package.h"

static struct origin describe_library(const char *path)
{
    enum framework framework = framework_of_library(path);
    if (!path || (!framework && library_only_passes_on(path)))
        return (struct origin){.title = name_of("the program")};
    struct package package = package_of_file(path);
    const char *closed = library_closed_product(path);
    const char *title = name_or(frameworks[framework].name, name_or(closed, basename(path)));
    return (struct origin){.title = name_or(package.title, name_of(title)),
                           .path = path,
                           .framework = framework,
                           .is_installed = package.name != NULL,
                           .is_closed = closed != NULL};
}

struct origin origin_of_library(const char *path)
{
    static struct keyed_rows known;
    static const char *latest_path; /* Several parts of a report ask about each event. */
    static struct origin *latest;
    if (!latest || path != latest_path)
        latest = KEYED_ROW(&known, path, struct origin);
    latest_path = path;
    if (!latest->title)
        *latest = describe_library(path);
    return *latest;
}

/* The first library on the stack that does more than pass the call on. */
static struct origin caller_of(const struct event *event)
{
    struct origin origin = origin_of_library(event->owner);
    for (const cJSON *frame = event->stack ? event->stack->child : NULL; frame && !origin.path;
         frame = frame->next)
        origin = origin_of_library(name_of(json_string(frame, LOG_FIELD(object))));
    return origin;
}

/* "nvcc" for "nvcc 13.0.88". */
static const char *program_name(const char *compiler)
{
    struct buffer name = {0};
    buffer_add(&name, view_of(compiler, strcspn(compiler, " ")));
    return name_from_buffer(&name);
}

struct origin origin_of_event(const struct event *event)
{
    bool is_built_in = event->kind == LOG_LOAD && !event->from_heap && !event->file;
    if (is_built_in || event->kind == LOG_REGISTER) {
        struct origin origin = origin_of_library(event->owner);
        origin.framework = FRAMEWORK_NONE;
        return origin;
    }
    struct origin origin = event->is_program ? (struct origin){0} : caller_of(event);
    enum framework framework = event->is_step ? FRAMEWORK_NONE : framework_of_work(event);
    if (framework && framework != origin.framework)
        return (struct origin){name_of(frameworks[framework].name), .framework = framework};
    if (event->is_program)
        origin.title = name_or(program_name(name_or(event->compiler, "")), name_of("a compiler"));
    return origin;
}
