/* The report on event logs. docs/report.md describes it.
 *
 * Logs are read one event at a time. Each event is filtered, and given to the summary, the findings
 * and the renderers. */
#pragma once

#include "tools/commands/report/filter.h"
#include "tools/commands/report/renderer.h"
#include "tools/files/allow_list.h"

enum {
    REPORT_MAX_OUTPUTS = 3
};

struct report_output {
    const struct renderer *renderer;
    FILE *stream;     /* Used if `path` is NULL. */
    const char *path; /* Of a file, which only a complete report replaces. */
};

struct report_request {
    struct log_selection logs;
    bool may_lack_logs; /* The run has just ended, so no log means that it used no GPU code. */

    struct filter filter;
    unsigned fail_on; /* See fail_on.h. */
    struct allow_list *allowed;
    struct report_output outputs[REPORT_MAX_OUTPUTS];
    size_t output_count;
    bool force; /* An output may replace a file of another kind. */
};

/* Faults in the input go to stderr, and the rest is reported. Gives an exit code. */
int report_print(const struct report_request *request);
