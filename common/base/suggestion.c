#include "common/base/suggestion.h"

#include "common/base/text.h"

#include <sys/param.h>

enum {
    LONGEST_NAME = 40
};

static bool is_same(uint8_t a, uint8_t b)
{
    return text_lower(a) == text_lower(b);
}

/* The edit distance, counting insertions, deletions, replacements and swaps of neighbours. */
static size_t distance(struct view a, struct view b)
{
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i && j) {
                best = (size_t)MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best =
                    MIN(best, cost[i - 1][j - 1] + (size_t)!is_same(a.data[i - 1], b.data[j - 1]));
            }
            if (i > 1 && j > 1 && is_same(a.data[i - 1], b.data[j - 2]) &&
                is_same(a.data[i - 2], b.data[j - 1]))
                best = MIN(best, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a.size][b.size];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    struct view offered = view_of_string(name);
    if (suggestion->typed.size > LONGEST_NAME || offered.size > LONGEST_NAME)
        return;
    size_t found = distance(suggestion->typed, offered);
    size_t allowed = MIN(1 + offered.size / 5, 3);
    if (found <= allowed && (!suggestion->best || found < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = found;
    }
}
