/* The check of the settings: which files were read, and what in them was ignored. */
#include "common/base/text.h"
#include "tools/commands/doctor/checks.h"

void check_settings(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct config *config = context->config;
    struct view lines = buffer_view(config->faults.size ? &config->faults : &config->files);
    for (struct view line; text_next_field(&lines, '\n', &line);) {
        buffer_add_string(&diagnosis->seen, diagnosis->seen.size ? " | " : "");
        buffer_add(&diagnosis->seen, line);
    }
    if (config->faults.size)
        diagnose(diagnosis, HEALTH_WARNING,
                 "Correct or remove it. 'jitlens config' shows the values that are used.");
}
