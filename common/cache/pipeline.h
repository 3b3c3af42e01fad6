/* The one path of every compile through the cache: make the key, look it up, claim it, look again,
 * let the caller compile, store the result, and explain the miss. It alone decides the outcome.
 *
 *     struct job job = {&kind, tiers, &outcome};
 *     enum job_next next = pipeline_begin(&job);
 *     if (next == JOB_COMPILE) {
 *         enum reason failure = compile(&entry);
 *         pipeline_end(&job, key, &entry, failure);
 *     } else if (next == JOB_PASS_ON) {
 *         make the original call;
 *     }
 *
 * It has two halves because a linker's hook makes the real call between them. */
#pragma once

#include "common/cache/claim.h"
#include "common/cache/outcome.h"

struct job;

/* What is particular to one kind of compile. The last four may be NULL. */
struct job_kind {
    /* Makes the job's keys, or returns why it cannot be cached. Jobs with the same `claim_key` wait
     * for each other. It is the result's key, if that is known before the compile. */
    enum reason (*make_keys)(struct job *job, struct digest *claim_key);
    /* Looks for the result with pipeline_fetch, and returns true if it has one that it can use. It
     * is called again after the wait for the claim. */
    bool (*find)(struct job *job);
    /* Returns why this process cannot compile the job itself, or REASON_NONE. */
    enum reason (*check_compiler)(struct job *job);
    /* Returns the result from NVIDIA's own cache, or NULL. It is then stored under claim_key. */
    const struct entry *(*find_in_nvidia_cache)(struct job *job);
    /* Logs a pending record, so that a process killed while it waits or compiles leaves one. */
    void (*announce)(struct job *job);
    /* Lists the parts of the request that can explain a miss. They are for people to read, so they
     * differ on purpose from the key's fields. */
    void (*describe)(struct job *job, struct miss_request *request);
};

/* A kind embeds this in its own structure. It must not move until pipeline_end. */
struct job {
    const struct job_kind *kind;
    struct tiers *tiers;
    struct outcome *outcome; /* The jobs of a link's steps all share one. */
    bool must_compile;       /* The driver cannot, so compile even if the store is full. */
    uint64_t grace_ns;       /* How long another process gets to claim the key first. */
    bool forks_to_compile;   /* The parent then calls claim_keep_alive. */

    /* The rest is the pipeline's, and starts zeroed. */
    uint64_t start_us;
    struct claim claim;
    enum tier found_tier;
    uint64_t found_compile_ns;
};

enum job_next {
    JOB_SERVED,  /* A hit: the kind has the result. */
    JOB_COMPILE, /* Compile, then call pipeline_end on the same thread. */
    JOB_PASS_ON  /* Make the original call, so that NVIDIA's cache fills. The outcome says why. */
};

enum job_next pipeline_begin(struct job *job);

/* Stores `made` under `key`, unless there is a `failure`, and releases the claim. A failure of the
 * store leaves the job a miss that was not stored. Any other failure makes it a bypass. */
void pipeline_end(struct job *job, struct digest key, const struct entry *made,
                  enum reason failure);

/* These are for a kind's `find`. */

/* On success *entry is the caller's to release. */
bool pipeline_fetch(struct job *job, struct digest key, struct entry *entry);

/* Notes the key, tier and compile time of an entry that was fetched without pipeline_fetch. */
void pipeline_note_found(struct job *job, struct digest key, enum tier tier,
                         const struct entry *entry);

/* Notes why such a fetch failed. It ignores REASON_NONE and REASON_NOT_CACHED. */
void pipeline_note_fault(struct job *job, enum reason fault);
