/* Findings: what went wrong or cost time in a run, with the evidence and a remedy.
 * docs/findings.md lists them.
 *
 * For each log, give every record to findings_add_record as it is parsed, and then the settled log
 * to findings_add_log. Call findings_finish after the last log. A zeroed set is ready for use.
 * When memory runs out, the reading is told. */
#pragma once

#include "tools/report/process_log.h"

/* In order of rank. */
enum severity {
    SEVERITY_FAILURE, /* A call failed. */
    SEVERITY_SLOW,    /* Time was lost. */
    SEVERITY_RISK     /* Nothing went wrong in this run, but it would in another. */
};

struct finding_lines {
    char **lines;
    size_t count;
};

/* Its text holds users' names as they are: each renderer escapes it. */
struct finding {
    const char *id; /* Static, such as "no_binary". Several findings may share one. */
    enum severity severity;
    char *title;
    uint64_t cost_ns; /* 0 where no time was lost, or it is not known. */
    uint64_t events;  /* How many it stands for. */
    struct finding_lines evidence;
    struct finding_lines remedy; /* A sentence, then any values to paste, each on its own line. */
};

struct findings {
    struct finding *items; /* Ranked by findings_finish: by severity, then by cost. */
    size_t count;
    void **states; /* One for each source. */
};

void findings_add_record(struct findings *findings, const char *kind, const cJSON *record,
                         struct reading *reading);
void findings_add_log(struct findings *findings, struct process_log *log, struct reading *reading);
void findings_finish(struct findings *findings, struct reading *reading);
void findings_release(struct findings *findings);

/* "failure", "slow" or "risk". */
const char *findings_severity_name(enum severity severity);
