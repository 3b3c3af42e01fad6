/* One PTX entry on its way to a cubin: its key, and the compile that the driver would make. */
#pragma once

#include "common/cache/entry.h"
#include "common/cache/key.h"
#include "common/compile/ptx_compiler.h"
#include "common/image/image.h"

/* The parts of a cached result. */
#define PTX_PART_CUBIN "cubin"
#define PTX_PART_LOG "log"
#define PTX_PART_VERBOSE_LOG "verbose log"

struct ptx_job {
    const struct ptx_compiler *compiler;
    const struct image_entry *entry;
    unsigned sm;         /* Of the device. */
    const char *options; /* The caller's compiler options that can change the code. */

    /* These stay out of the key. */
    bool verbose;
    unsigned threads;
    const char *label;
};

struct ptx_keys {
    struct digest input;  /* Of all but the compiler. */
    struct digest result; /* Left alone if the job has no compiler. */
};

/* Fails for an entry whose own options ask for more than a compile can give. */
enum reason ptx_job_keys(const struct ptx_job *job, struct ptx_keys *keys);

/* Adds to a key all that a compile or a link reads of one entry. */
void ptx_job_key_entry(struct key *key, const struct image_entry *entry);

/* Threads take whole functions, so small PTX has work for few. */
unsigned ptx_job_useful_threads(const struct image_entry *entry);

/* How many threads ptx_job_compile will use. */
unsigned ptx_job_threads(const struct ptx_job *job);

/* On success *result is the caller's to release. `errors`, unless NULL, gets the compiler's. */
enum reason ptx_job_compile(const struct ptx_job *job, struct entry *result, struct buffer *errors);
