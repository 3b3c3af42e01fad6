#include "shim/engine/notice.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cuda/known_library.h"
#include "common/host/headroom.h"
#include "common/host/thread.h"
#include "common/image/advice.h"
#include "common/image/driver_age.h"
#include "shim/engine/engine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SLOW_S = 2,
    MAX_KERNEL_BYTES = 160
};

struct owner_name {
    char text[NAME_MAX + 1];
};

/* A Python module is known by its package's folder, and not by a name like driver.cpython-312.so.
 */
static struct owner_name name_of(const struct owner *owner)
{
    static const char site[] = "-packages/";
    struct owner_name name = {"the program"};
    if (!owner || library_only_passes_on(owner->path))
        return name;
    const char *file = basename(owner->path);
    const char *package = strstr(file, ".cpython-") ? strstr(owner->path, site) : NULL;
    const char *start = package ? package + strlen(site) : file;
    snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(start, "/"), start);
    return name;
}

struct notice_subject notice_subject_of(const struct owner *owner,
                                        const struct select_target *target,
                                        const struct image *image)
{
    struct notice_subject subject = {.owner = owner, .target = *target};
    size_t count = image ? image->entry_count : 0;
    struct image_entry *entries = count ? calloc(count, sizeof(*entries)) : NULL;
    if (entries) {
        memcpy(entries, image->entries, count * sizeof(*entries));
        subject.image =
            (struct image){.format = image->format, .entries = entries, .entry_count = count};
    }
    return subject;
}

void notice_subject_release(struct notice_subject *subject)
{
    free(subject->image.entries);
}

static bool is_first_failure_of(const struct owner *owner)
{
    static uintptr_t *told;
    static size_t told_count;
    engine_lock();
    size_t index = 0;
    while (index < told_count && told[index] != (uintptr_t)owner)
        index++;
    uintptr_t *added = index == told_count ? ARRAY_PUSH(told, told_count) : NULL;
    if (added)
        *added = (uintptr_t)owner;
    engine_unlock();
    return added != NULL;
}

static void say(struct buffer *line)
{
    if (!line->failed)
        file_warn(buffer_string(line));
    buffer_release(line);
}

static void add_fix(struct buffer *fix, const struct notice_subject *subject, int result)
{
    const char *closed = subject->owner ? library_closed_product(subject->owner->path) : NULL;
    if (!closed) {
        advice_add_fix(fix, &subject->image, &subject->target, result);
        return;
    }
    const char *joint = advice_add_remedy(fix, &subject->image, &subject->target, result);
    if (joint && advice_rebuild_helps(&subject->image, &subject->target))
        buffer_printf(fix, "%smove to a release of %s that supports this GPU and driver", joint,
                      closed);
}

void notice_failure(const struct notice_subject *subject, const char *kernel, int result)
{
    struct driver_answer answer = {.result = result, .is_final = true};
    bool is_explained = verdict_settle(VERDICT_UNKNOWN, answer).verdict != VERDICT_UNKNOWN ||
                        (result == LOAD_RESULT_INVALID_IMAGE &&
                         driver_age_select(&subject->image, &subject->target).result == result);
    if (!(engine.config.notices & NOTICES_FAILURES) || !is_explained ||
        !is_first_failure_of(subject->owner))
        return;

    struct buffer line = {0};
    buffer_printf(&line, "%s could not load ", name_of(subject->owner).text);
    if (kernel)
        buffer_printf(&line, "kernel %.*s%s", MAX_KERNEL_BYTES, kernel,
                      strlen(kernel) > MAX_KERNEL_BYTES ? "..." : "");
    else
        buffer_add_string(&line, "a module");
    buffer_printf(&line, " (error %d): ", result);
    advice_add_cause(&line, &subject->image, &subject->target, result);

    /* Some libraries try an image, and fall back on another. */
    struct buffer fix = {0};
    if (subject->image.entry_count)
        add_fix(&fix, subject, result);
    if (fix.size)
        buffer_printf(&line, ". If the program needs it, %s", buffer_string(&fix));
    buffer_release(&fix);
    say(&line);
}

/* A job in the background stays quiet: a write could stop it. */
static bool wants_slow_notices(void)
{
    if (!(engine.config.notices & NOTICES_SLOW) || !isatty(STDERR_FILENO))
        return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

void notice_slow(const char *work, const struct owner *owner, uint64_t elapsed_ns)
{
    double elapsed_s = (double)elapsed_ns / 1e9;
    if (elapsed_s <= SLOW_S || !wants_slow_notices())
        return;
    struct buffer line = {0};
    buffer_printf(&line, "%s for %s took %.0f s", work, name_of(owner).text, elapsed_s);
    say(&line);
}

struct notice_watch {
    const char *work;
    const struct owner *owner;
    pthread_t thread;
    sem_t ended;
    unsigned generation;
};

static void *keep_watch(void *context)
{
    struct notice_watch *watch = context;
    if (!thread_wait_until(&watch->ended, clock_monotonic_ns() + SLOW_S * NS_PER_S) &&
        wants_slow_notices()) {
        struct buffer line = {0};
        buffer_printf(&line, "still %s for %s after %d s", watch->work, name_of(watch->owner).text,
                      SLOW_S);
        say(&line);
    }
    return NULL;
}

struct notice_watch *notice_watch_begin(const char *work, const struct owner *owner)
{
    struct notice_watch *watch =
        wants_slow_notices() && headroom_for_thread() ? malloc(sizeof(*watch)) : NULL;
    if (!watch)
        return NULL;
    *watch = (struct notice_watch){.work = work, .owner = owner, .generation = engine.generation};
    sem_init(&watch->ended, 0, 0);
    if (thread_start(&watch->thread, keep_watch, watch))
        return watch;
    free(watch);
    return NULL;
}

void notice_watch_end(struct notice_watch *watch)
{
    /* A signal handler may have forked during the call; the thread stayed with the parent. */
    if (watch->generation == engine.generation) {
        sem_post(&watch->ended);
        pthread_join(watch->thread, NULL);
    }
    free(watch);
}
