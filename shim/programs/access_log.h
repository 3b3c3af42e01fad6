/* The access log of one real compile: what the compiler, and each program that it starts, asks of
 * files and of the environment. Every one of those processes appends to it, and the supervisor
 * reads it when they have ended. It is a file in memory, which nothing has to remove. */
#pragma once

#include "common/base/buffer.h"
#include "common/deps/dependency.h"

/* These numbers are stored. */
enum access_kind {
    ACCESS_LOOK = 0,  /* Asked about a path. */
    ACCESS_READ = 1,  /* Opened it for reading. */
    ACCESS_WRITE = 2, /* Made or changed it. */
    ACCESS_TIME = 3,  /* Wrote its size and modification time into a line table. */
    ACCESS_VARIABLE = 4,
    ACCESS_PROGRAM = 5, /* The path is that of an executable or a library that ran. */
    ACCESS_TRAIT = 6,   /* One of the TRAIT_ names below. */
    ACCESS_REFUSAL = 7, /* The name of a reason why the result must not be stored. */
    ACCESS_LISTING = 8, /* Listed a folder. */
    ACCESS_RESOLVE = 9, /* Asked where the symbolic links in a path lead. */
    /* The kinds from here on are never stored. The next two count the programs that were started,
     * since one that never joined the log has done unknown things. */
    ACCESS_STARTS_PROGRAM = 10,
    ACCESS_START_IS_SETTLED = 11, /* It joined, or could not be started. */
    ACCESS_DELAY = 12             /* The name is a number of nanoseconds. */
};

#define TRAIT_RECORDS_PATHS "records paths" /* As debug information does. */
#define TRAIT_RELOCATABLE "relocatable"
#define TRAIT_SHOWS_FOLDER "shows the folder" /* The one that MOVABLE_FOLDER_VARIABLE names. */
#define TRAIT_RUNS_SCRIPT "runs a script"     /* Which reads variables unseen. */

/* Set for the steps of an nvcc whose source lies in a temporary folder. */
#define MOVABLE_FOLDER_VARIABLE "_JITLENS_MOVABLE_FOLDER"

struct access {
    enum access_kind kind;
    const char *name;
    enum dependency_kind found; /* What the path led to at the time. */
    struct digest content;      /* Of a file that was read. */
};

/* Makes a new log. Gives its descriptor, or -1, and sets *path to what other processes open. */
int access_log_create(struct buffer *path);

/* Makes this process append to the log at `path`. Until this succeeds, additions do nothing. */
bool access_log_join(const char *path);

/* Keeps errno. Except for ACCESS_READ it allocates nothing, so a child of vfork may call it. */
void access_log_add(enum access_kind kind, const char *name);

/* The same after the compiler's own call, whose outcome spares us a second walk along the path: it
 * found the path absent, or it opened it as `fd`. Otherwise `fd` is -1. */
void access_log_add_known(enum access_kind kind, const char *name, int fd, bool is_absent);

/* Tells of time that this step spent on the remote, or waiting for another process's compile. */
void access_log_add_delay(uint64_t delay_ns);

/* How much of a compile's `elapsed_ns` its steps were delayed for, and so did not compile. */
uint64_t access_log_delay_ns(struct view accesses, uint64_t elapsed_ns);

/* Adds the whole content of another log. */
void access_log_add_all(struct view accesses);

/* Takes the next one off the cursor, into which its name points. False at the end. */
bool access_next(struct cursor *accesses, struct access *access);
