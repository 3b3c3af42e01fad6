/* The report on event logs. docs/report.md describes it.
 *
 * Logs are read one at a time. Each is folded into events, filtered, given to the summary, the
 * findings and the renderers, and then released. */
#pragma once

#include "tools/report/filter.h"
#include "tools/report/renderer.h"

enum {
    REPORT_MAX_OUTPUTS = 3
};

struct report_output {
    const struct renderer *renderer;
    FILE *stream;     /* Or NULL, for */
    const char *path; /* a file that only a complete report replaces. */
};

struct report_request {
    const char *const *paths; /* Logs, and folders of logs. */
    size_t path_count;
    const char *log_dir; /* Or NULL. This path is empty, not wrong, while it does not exist. */
    const char *run;     /* Or NULL. Keeps only this run. */
    bool may_lack_logs;  /* The run has just ended, so no log means that it used no GPU code. */
    bool latest_run_only;
    struct filter filter;
    unsigned fail_on; /* From check_parse. */
    struct report_output outputs[REPORT_MAX_OUTPUTS];
    size_t output_count;
};

/* Faults in the input go to stderr, and the rest is reported. Gives an exit code. */
int report_print(const struct report_request *request);

/* Adds the logs of the request to *summary, and ranks it. Renders and checks nothing. */
void report_summarize(const struct report_request *request, struct summary *summary,
                      struct reading *reading);
