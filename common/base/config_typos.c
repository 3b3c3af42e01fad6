#include "common/base/config_typos.h"

#include "common/base/config.h"
#include "common/base/file.h"
#include "common/base/suggestion.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PREFIX "JITLENS_"

const char *config_typos_nearest(struct view typed)
{
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < config_count(); i++)
        suggestion_offer(&suggestion, config_name(i) + strlen(PREFIX));
    return suggestion.best;
}

/* What an entry of the environment was meant to set; NULL unless it is a mistake. Variables that
 * are like no setting may be someone else's. */
static const char *meant_by(const char *entry, struct view *name)
{
    struct view rest = view_of_string(entry);
    struct view typed;
    if (!text_next_field(&rest, '=', name) || !view_starts_with(*name, view_of_string(PREFIX)) ||
        !view_slice(*name, strlen(PREFIX), name->size - strlen(PREFIX), &typed))
        return NULL;
    const char *meant = config_typos_nearest(typed);
    return meant && !view_equal(typed, view_of_string(meant)) ? meant : NULL;
}

void config_typos_warn(void)
{
    for (char **entry = environ; entry && *entry && !getauxval(AT_SECURE); entry++) {
        struct view name;
        const char *meant = meant_by(*entry, &name);
        if (!meant)
            continue;
        struct buffer message = {0};
        buffer_printf(&message, "%.*s is no setting; did you mean " PREFIX "%s?", (int)name.size,
                      (const char *)name.data, meant);
        file_warn(buffer_string(&message));
        buffer_release(&message);
    }
}
