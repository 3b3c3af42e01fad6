#include "tools/logs/problems.h"

#include "tools/base/names.h"
#include "tools/cli/errors.h"

#include <inttypes.h>

void problems_add(struct log_problems *problems, const char *path, uint64_t offset,
                  const char *message)
{
    size_t index = problems->count++;
    if (index == PROBLEMS_KEPT)
        error_print("further problems in the logs are only counted");
    if (index >= PROBLEMS_KEPT)
        return;
    problems->first[index] = (struct log_problem){name_of(path), name_of(message), offset};
    if (offset == PROBLEM_IN_WHOLE_FILE)
        error_print("%s: %s", path, message);
    else
        error_print("%s: offset %" PRIu64 ": %s", path, offset, message);
}

void problems_add_unreadable(struct log_problems *problems, const char *path, const char *message)
{
    problems->has_unreadable = true;
    problems_add(problems, path, PROBLEM_IN_WHOLE_FILE, message);
}
