#include "shim/core/nvrtc/folder.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/deps/dependency.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SHORTEST_DISTINCT_NAME = 6,
    SHORTEST_DIGEST = 32,
    LONGEST_DIGEST = 64
};

static bool lies_under(const char *path, const char *folder)
{
    const char *rest = dependency_path_within(path, folder);
    return rest && *rest && rest != path; /* TMPDIR=/ does not make every folder temporary. */
}

static bool is_temporary(const char *folder)
{
    const char *roots[] = {"/tmp",           "/var/tmp",     "/dev/shm",
                           getenv("TMPDIR"), getenv("TEMP"), getenv("TMP")};
    for (size_t i = 0; i < ARRAY_COUNT(roots); i++)
        if (lies_under(folder, roots[i]))
            return true;
    return false;
}

/* The last component betrays a part of the path too, unless it is short enough to occur by chance.
 */
static struct view mark_of(const char *folder)
{
    const char *last = basename(folder);
    return view_of_string(strlen(last) >= SHORTEST_DISTINCT_NAME ? last : folder);
}

/* A path that leads into the folder from elsewhere does not move with it, and needs to spell only
 * the last component. A short one counts before a slash, and at the end of an option. */
static bool names_folder(struct view text, const char *folder)
{
    struct view last = view_of_string(basename(folder));
    if (view_contains(text, mark_of(folder)))
        return true;
    if (last.size >= SHORTEST_DISTINCT_NAME)
        return false;
    char step[SHORTEST_DISTINCT_NAME + 1];
    snprintf(step, sizeof(step), "%s/", basename(folder));
    struct view end;
    return view_contains(text, view_of_string(step)) ||
           (text.size >= last.size && view_slice(text, text.size - last.size, last.size, &end) &&
            view_equal(end, last));
}

static bool own_text_uses_folder(struct view text, void *folder)
{
    static const char *const names[] = {"__FILE__", "__BASE_FILE__", "__builtin_FILE",
                                        "source_location"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (view_contains(text, view_of_string(names[i])))
            return true;
    return names_folder(text, folder);
}

char *nvrtc_folder_if_movable(const struct nvrtc_request *request)
{
    const char *name = request->name;
    if (!name || *name != '/')
        return NULL;
    char *folder = strndup(name, (size_t)(strrchr(name, '/') - name));
    /* Logs and __FILE__ escape some characters, and a path with dots or "//" may be shortened. */
    static const char plain[] = "/-_.+@0123456789"
                                "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (folder && is_temporary(folder) && !folder[strspn(folder, plain)] && !strstr(name, "//") &&
        !strstr(name, "/./") && !strstr(name, "/../") &&
        !nvrtc_request_any_text(request, own_text_uses_folder, folder))
        return folder;
    free(folder);
    return NULL;
}

char *nvrtc_digest_if_movable(const struct nvrtc_request *request)
{
    const char *file = basename(request->name);
    size_t length = strspn(file, "0123456789abcdef");
    /* NVRTC looks at the program's own file only to apply #pragma once to it. */
    if (length < SHORTEST_DIGEST || length > LONGEST_DIGEST || file[length] != '.' ||
        (strstr(request->source, "ragma") && strstr(request->source, "once")))
        return NULL;
    char *digest = strndup(file, length);
    if (digest && !nvrtc_request_any_text(request, own_text_uses_folder, digest))
        return digest;
    free(digest);
    return NULL;
}

/* Libraries pass __FILE__ on in their assertions, where a use shows in the outputs. Arithmetic on
 * it would leave no trace there. */
static bool computes_on(struct view text, const char *name)
{
    const struct view macro = view_of_string(name);
    for (const uint8_t *at;
         text.size && (at = memmem(text.data, text.size, macro.data, macro.size));) {
        view_slice(text, (size_t)(at - text.data) + macro.size,
                   text.size - (size_t)(at - text.data) - macro.size, &text);
        size_t next = 0;
        while (next < text.size && (text_is_space(text.data[next]) || text.data[next] == ')'))
            next++;
        if (next < text.size && (text.data[next] == '[' || text.data[next] == '+'))
            return true;
    }
    return false;
}

bool nvrtc_folder_is_used_by_file(const char *folder, const char *path, struct view text)
{
    if (lies_under(path, folder))
        return own_text_uses_folder(text, (void *)folder);
    return computes_on(text, "__FILE__") || computes_on(text, "__BASE_FILE__") ||
           computes_on(text, "__builtin_FILE()") || names_folder(text, folder);
}

bool nvrtc_folder_shows_in(const char *folder, struct view output)
{
    struct view mark = mark_of(folder);
    struct buffer list = {0};
    for (size_t i = 0; i < mark.size; i++)
        buffer_printf(&list, i ? ", %u" : "%u", mark.data[i]);
    bool shows =
        list.failed || view_contains(output, mark) || view_contains(output, buffer_view(&list));
    buffer_release(&list);
    return shows;
}

void nvrtc_folder_replace(struct buffer *log, struct view from, struct view to)
{
    for (size_t done = 0; from.size && done < log->size;) {
        uint8_t *at = memmem(log->data + done, log->size - done, from.data, from.size);
        if (!at)
            break;
        memcpy(at, to.data, to.size);
        done = (size_t)(at - log->data) + to.size;
    }
}
