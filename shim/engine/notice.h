/* The lines that jitlens writes on the program's stderr. docs/findings.md describes them. */
#pragma once

#include "common/image/select.h"
#include "shim/engine/owner.h"

/* What a line about a load needs, kept for a library whose error may surface later. */
struct notice_subject {
    const struct owner *owner;
    struct select_target target;
    struct image image; /* Owns its entries, whose bytes are gone. */
};

/* Copies the entries of `image`, which may be NULL. */
struct notice_subject notice_subject_of(const struct owner *owner,
                                        const struct select_target *target,
                                        const struct image *image);
void notice_subject_release(struct notice_subject *subject);

/* Says why a load failed, once for each owner. `kernel` may be NULL. */
void notice_failure(const struct notice_subject *subject, const char *kernel, int result);

/* Watches one call that may compile, from a thread that exists only on a terminal. NULL if there
 * is nothing to say, or no thread to say it. End it on the same thread, within the same call. */
struct notice_watch *notice_watch_begin(const char *work, const struct owner *owner);
void notice_watch_end(struct notice_watch *watch);

/* For work that could not be watched: says afterwards that it was slow, if it was. */
void notice_slow(const char *work, const struct owner *owner, uint64_t elapsed_ns);
