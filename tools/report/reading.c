#include "tools/report/reading.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "tools/symbols/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

void reading_release(struct reading *reading)
{
    stack_release(&reading->stacks);
    intern_release(&reading->names);
    buffer_release(&reading->arena);
    buffer_release(&reading->scratch);
    free(reading->demangled);
}

name_id reading_name(struct reading *reading, const char *text)
{
    return text ? intern_add(&reading->names, view_of_string(text)) : 0;
}

name_id reading_name_scratch(struct reading *reading)
{
    struct view text = buffer_view(&reading->scratch);
    name_id name = text.size ? intern_add(&reading->names, text) : 0;
    buffer_truncate(&reading->scratch, 0);
    return name;
}

const char *reading_text(const struct reading *reading, name_id name)
{
    return intern_text(&reading->names, name);
}

const char *reading_file_name(const struct reading *reading, name_id path)
{
    const char *text = path ? reading_text(reading, path) : "(unknown owner)";
    const char *slash = strrchr(text, '/');
    return slash ? slash + 1 : text;
}

name_id reading_demangled(struct reading *reading, name_id name)
{
    if (!name || strncmp(reading_text(reading, name), "_Z", 2) != 0)
        return name;
    while (reading->demangled_count <= name) {
        if (!ARRAY_PUSH(reading->demangled, reading->demangled_count)) {
            reading->out_of_memory = true;
            return name;
        }
    }
    if (!reading->demangled[name]) {
        demangle(reading_text(reading, name), &reading->scratch);
        reading->demangled[name] = reading_name_scratch(reading);
    }
    return reading->demangled[name] ? reading->demangled[name] : name;
}

void reading_complain(struct reading *reading, const char *path, uint64_t offset,
                      const char *message)
{
    size_t index = reading->problem_count++;
    if (index == PROBLEMS_KEPT)
        file_warn("further problems in the logs are only counted");
    if (index >= PROBLEMS_KEPT)
        return;
    reading->problems[index] =
        (struct problem){reading_name(reading, path), reading_name(reading, message), offset};

    struct buffer line = {0};
    if (offset == PROBLEM_IN_WHOLE_FILE)
        buffer_printf(&line, "%s: %s", path, message);
    else
        buffer_printf(&line, "%s: offset %" PRIu64 ": %s", path, offset, message);
    file_warn(buffer_string(&line));
    buffer_release(&line);
}

void reading_reject(struct reading *reading, const char *path, const char *message)
{
    reading->input_unreadable = true;
    reading_complain(reading, path, PROBLEM_IN_WHOLE_FILE, message);
}

bool reading_ran_out_of_memory(const struct reading *reading)
{
    return reading->out_of_memory || reading->names.failed || reading->arena.failed ||
           reading->scratch.failed;
}
