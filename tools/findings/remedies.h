/* What docs/reasons.md advises for each reason. */
#pragma once

struct remedy {
    const char *reason, *sentence;
};

/* Made by remedies.cmake. A zeroed row ends it. */
extern const struct remedy remedies[];

/* NULL if nothing is advised for that name, or it is NULL. */
const char *remedies_find(const char *reason);
