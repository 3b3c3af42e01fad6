/* Compiles one PTX entry of an image into a cubin as the driver would, and makes its keys. */
#pragma once

#include "common/cache/entry/entry.h"
#include "common/cache/entry/key.h"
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
    struct digest input;  /* Covers the PTX, the options and the target, but not the compiler. */
    struct digest result; /* Covers the compiler too. Not set if the job has no compiler. */
};

/* Fails if the image entry's own options ask for relocatable code, or cannot be keyed. */
enum reason ptx_job_keys(const struct ptx_job *job, struct ptx_keys *keys);

/* Adds to `key` every field of the image entry that a compile or a link reads. */
void ptx_job_key_entry(struct key *key, const struct image_entry *entry);

/* The compiler gives each thread whole functions, so small PTX can keep only a few busy. */
unsigned ptx_job_useful_threads(const struct image_entry *entry);

/* The threads that ptx_job_compile asks for. It is 1 once the compiler has refused more. */
unsigned ptx_job_threads(const struct ptx_job *job);

/* On success the caller releases *result. `errors`, unless NULL, gets the compiler's error log. */
enum reason ptx_job_compile(const struct ptx_job *job, struct entry *result, struct buffer *errors);
