#include "tools/report/check.h"

#include "tools/commands.h"
#include "tools/report/choices.h"

#include <inttypes.h>

enum condition {
    ON_PTX_JIT,
    ON_NO_BINARY,
    ON_JIT_FAILED,
    ON_UNKNOWN,
    ON_MISS,
    ON_BYPASS,
    ON_ERROR,
    CONDITION_COUNT
};

static const char *const names[CONDITION_COUNT] = {"ptx_jit", "no_binary", "jit_failed", "unknown",
                                                   "miss",    "bypass",    "error"};

int check_parse(const char *list, unsigned *conditions)
{
    return choices_parse("--fail-on", list, names, CONDITION_COUNT, conditions);
}

static uint64_t count_in(const struct tally *tally, size_t condition)
{
    const uint64_t counts[CONDITION_COUNT] = {
        [ON_PTX_JIT] = tally->verdicts[VERDICT_PTX_JIT],
        [ON_NO_BINARY] = tally->verdicts[VERDICT_NO_BINARY],
        [ON_JIT_FAILED] = tally->verdicts[VERDICT_JIT_FAILED],
        [ON_UNKNOWN] = tally->verdicts[VERDICT_UNKNOWN],
        [ON_MISS] = tally->missed,
        [ON_BYPASS] = tally->cache[CACHE_USE_BYPASS],
        [ON_ERROR] = tally->failures,
    };
    return counts[condition];
}

/* NULL if no library's loads met the condition. */
static const char *first_library(const struct summary *summary, size_t condition,
                                 const struct reading *reading)
{
    const struct grouping *libraries = &summary->by[BY_LIBRARY];
    for (size_t i = 0; i < libraries->count; i++)
        if (count_in(&libraries->groups[i].tally, condition))
            return reading_text(reading, libraries->groups[i].key.owner);
    return NULL;
}

int check_summary(unsigned conditions, const struct summary *summary, const struct reading *reading)
{
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        uint64_t count = count_in(&summary->total, i);
        if (!(conditions >> i & 1) || !count)
            continue;
        const char *library = first_library(summary, i, reading);
        command_error("--fail-on %s: %" PRIu64 " %s%s%s", names[i], count,
                      count == 1 ? "event" : "events", library ? ", as in " : "",
                      library ? library : "");
        exit_code = EXIT_CHECK_FAILED;
    }
    if (conditions && exit_code == EXIT_FINE && (summary->truncated_logs || reading->problem_count))
        return command_error("--fail-on cannot pass: events are missing from the logs");
    return exit_code;
}
