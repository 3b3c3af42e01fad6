#include "tools/commands/report/fail_on.h"

#include "common/base/array.h"
#include "tools/cli/errors.h"
#include "tools/cli/terminal.h"

const char *const fail_on_names[FAIL_ON_COUNT] = {"ptx_jit", "no_binary", "jit_failed", "unknown",
                                                  "miss",    "bypass",    "error"};

static uint64_t count_in(const struct tally *tally, size_t condition)
{
    const uint64_t counts[FAIL_ON_COUNT] = {
        [ON_PTX_JIT] = tally->verdicts[VERDICT_PTX_JIT],
        [ON_NO_BINARY] = tally->verdicts[VERDICT_NO_BINARY],
        [ON_JIT_FAILED] = tally->verdicts[VERDICT_JIT_FAILED],
        [ON_UNKNOWN] = tally->verdicts[VERDICT_UNKNOWN],
        [ON_MISS] = tally->missed,
        [ON_BYPASS] = tally->cache[CACHE_BYPASS],
        [ON_ERROR] = tally->failures,
    };
    return counts[condition];
}

static bool is_allowed(struct allow_list *allowed, const char *condition,
                       const struct group_key *key)
{
    const char *const names[] = {key->owner, key->file, key->origin};
    for (size_t i = 0; allowed->count && i < ARRAY_COUNT(names); i++)
        if (names[i] && allow_list_covers(allowed, condition, names[i]))
            return true;
    return false;
}

/* Gives whether the condition was met. */
static bool check(size_t condition, struct allow_list *allowed, const struct grouping *suspects)
{
    const char *name = fail_on_names[condition], *example = NULL;
    uint64_t count = 0;
    for (size_t i = 0; i < suspects->count; i++) {
        const struct group *group = &suspects->groups[i];
        if (!count_in(&group->tally, condition) || is_allowed(allowed, name, &group->key))
            continue;
        count += count_in(&group->tally, condition);
        example = name_or(example, name_or(group->key.file, group->key.owner));
    }
    if (count)
        error_print("--fail-on %s: %s%s%s", name, format_count(count, "event", "events").text,
                    example ? ", as in " : "", name_or(example, ""));
    return count > 0;
}

int fail_on_check(unsigned conditions, struct allow_list *allowed, const struct summary *summary)
{
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < FAIL_ON_COUNT; i++)
        if (conditions >> i & 1 && check(i, allowed, &summary->by[BY_SUSPECT]))
            exit_code = EXIT_CHECK_FAILED;
    allow_list_finish(allowed);
    if (conditions && exit_code == EXIT_FINE &&
        (summary->truncated_logs || summary->problems.count))
        return error_print("--fail-on cannot pass: events are missing from the logs");
    return exit_code;
}
