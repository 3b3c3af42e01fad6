/* Findings: what went wrong or cost time in a run, with the evidence and a remedy.
 * docs/findings.md lists them.
 *
 * Call findings_init, then findings_add_log for each log and findings_add_event for each of its
 * events, and findings_finish after the last log. */
#pragma once

#include "tools/summary/summary.h"

/* In order of rank. */
enum severity {
    SEVERITY_FAILURE, /* A call failed. */
    SEVERITY_SLOW,    /* Time was lost. */
    SEVERITY_RISK     /* Nothing went wrong in this run, but it would in another. */
};

struct finding_lines {
    const char **lines;
    size_t count;
};

/* Its text holds users' names as they are: each renderer escapes it. */
struct finding {
    const char *id; /* Static, such as "no_binary". Several findings may share one. */
    enum severity severity;
    const char *title;
    uint64_t cost_ns; /* 0 where no time was lost, or it is not known. */
    uint64_t events;  /* How many it stands for. */
    struct finding_lines evidence;
    struct finding_lines remedy; /* A sentence, then any values to paste, each on its own line. */
};

struct findings {
    struct finding *items; /* Ranked by findings_finish: by severity, then by cost. */
    size_t count;
    bool has_unseen_work;          /* One of them tells of compiling that could not be timed. */
    const struct summary *summary; /* Of the same logs, while findings_finish runs. */
    void **states;                 /* One for each source. */
};

void findings_init(struct findings *findings);
void findings_add_log(struct findings *findings, const struct process_log *log);

/* `is_kept` is false for an event that the report's filters leave out. */
void findings_add_event(struct findings *findings, const struct process_log *log,
                        const struct event *event, bool is_kept);

/* `summary` is complete. */
void findings_finish(struct findings *findings, const struct summary *summary);
void findings_release(struct findings *findings);

/* "failure", "slow" or "risk". */
const char *findings_severity_name(enum severity severity);
