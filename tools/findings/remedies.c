#include "tools/findings/remedies.h"

#include <string.h>

const char *remedies_find(const char *reason)
{
    for (const struct remedy *remedy = remedies; reason && remedy->reason; remedy++)
        if (strcmp(remedy->reason, reason) == 0)
            return remedy->sentence;
    return NULL;
}
