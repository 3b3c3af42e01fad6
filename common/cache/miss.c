/* Earlier requests are kept in two notes (see note.h): one found by the source, and one by the
 * name, target and options. A note lists requests, the latest first. Each is the time at which its
 * result was stored (64 bits), the result's key, and its parts preceded by their size. */
#include "common/cache/miss.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/cache/entry/key.h"
#include "common/cache/miss_parts.h"
#include "common/cache/note.h"

#include <stdio.h>

enum {
    MOST_PER_SOURCE = 8,
    LARGEST_NOTE_BYTES = 32 * 1024 /* But the latest request is always kept. */
};

struct earlier {
    uint64_t stored_us;
    struct view key;
    struct view parts;
};

const char *miss_cause_name(enum miss_cause cause)
{
    static const char *const names[] = {[MISS_SOURCE] = "source",
                                        [MISS_COMPILER] = "compiler",
                                        [MISS_TARGET] = "target",
                                        [MISS_OPTION] = "option",
                                        [MISS_HEADER] = "header",
                                        [MISS_NAME_EXPRESSION] = "name_expression",
                                        [MISS_NAME] = "name",
                                        [MISS_EVICTED] = "evicted",
                                        [MISS_OTHER] = "other",
                                        [MISS_CONCURRENT] = "concurrent",
                                        [MISS_NEVER_SEEN] = "never_seen",
                                        [MISS_FOLDER] = "folder"};
    return names[cause];
}

void miss_set(struct miss *miss, enum miss_cause cause, const char *detail)
{
    miss->cause = cause;
    if (snprintf(miss->detail, sizeof(miss->detail), "%s", detail ? detail : "") >=
        (int)sizeof(miss->detail))
        memcpy(miss->detail + sizeof(miss->detail) - sizeof("..."), "...", sizeof("..."));
}

void miss_set_header(struct miss *miss, const char *path, enum miss_change change)
{
    size_t room = sizeof(miss->detail) - sizeof("... changed");
    size_t cut = strlen(path) > room ? strlen(path) - room : 0;
    miss->cause = MISS_HEADER;
    snprintf(miss->detail, sizeof(miss->detail), "%s%s %s", cut ? "..." : "", path + cut,
             miss_change_name(change));
}

/* A digest of the request's parts whose kinds are in the bit set `kinds`. */
static bool note_key(const struct miss_request *request, unsigned kinds, struct digest *digest)
{
    struct key key;
    key_init(&key, "miss note 1");
    key_add_string(&key, "kind", request->kind);
    key_add_number(&key, "parts", kinds);
    struct cursor parts = {.rest = buffer_view(&request->parts)};
    for (struct miss_part part; miss_parts_next(&parts, &part);)
        if (kinds & 1U << part.kind)
            key_add(&key, miss_cause_name(part.kind), part.digest);
    return key_finish(&key, digest);
}

/* Unrelated programs share the names that compilers and their wrappers fill in. */
static bool has_own_name(const struct miss_request *request)
{
    static const char *const defaults[] = {"", "default_program", "default_program.cu", "default",
                                           "unnamed"};
    struct view name = miss_parts_first(buffer_view(&request->parts), MISS_NAME).label;
    for (size_t i = 0; i < ARRAY_COUNT(defaults); i++)
        if (view_equal(name, view_of_string(defaults[i])))
            return false;
    return !view_starts_with(name, view_of_string("<")); /* As in <unnamed> or <stdin>. */
}

static bool next_earlier(struct cursor *note, struct earlier *earlier)
{
    earlier->stored_us = cursor_u64(note);
    earlier->key = cursor_take(note, sizeof(struct digest));
    earlier->parts = cursor_sized(note);
    return !note->failed;
}

static void add_earlier(struct buffer *note, struct earlier earlier)
{
    buffer_add_u64(note, earlier.stored_us);
    buffer_add(note, earlier.key);
    buffer_add_sized(note, earlier.parts);
}

static void explain_repeat(struct miss *miss, const struct miss_lookup *lookup,
                           const struct earlier *earlier)
{
    if (earlier->stored_us > lookup->start_us)
        miss_set(miss, MISS_CONCURRENT, NULL);
    else if (!lookup->key) /* An NVRTC result has no key before its compile. */
        miss_set(miss, MISS_OTHER, "it was evicted, or a file or a setting differs");
    else if (view_equal(earlier->key, digest_view(lookup->key)))
        miss_set(miss, MISS_EVICTED, NULL);
    else
        miss_set(miss, MISS_OTHER, "same source and options; a file or a setting differs");
}

/* Compares with the most similar request in `note`, or the latest of equally similar ones. */
static void explain_by_note(struct miss *miss, const struct miss_lookup *lookup,
                            const struct miss_request *request, struct view note)
{
    size_t fewest = SIZE_MAX;
    struct cursor list = {.rest = note};
    for (struct earlier earlier; fewest > 0 && next_earlier(&list, &earlier);) {
        struct miss_difference difference = miss_parts_compare(earlier.parts, request);
        if (difference.count == 0)
            explain_repeat(miss, lookup, &earlier);
        else if (difference.count < fewest)
            miss_set(miss, difference.cause, buffer_string(&difference.detail));
        fewest = difference.count < fewest ? difference.count : fewest;
        buffer_release(&difference.detail);
    }
}

/* If two writers race, one request may be lost. A later miss then only lacks its explanation. */
static void remember(const struct miss_lookup *lookup, struct view parts, struct digest key,
                     struct view old_note)
{
    if (!lookup->key)
        return;
    struct buffer note = {0};
    add_earlier(&note, (struct earlier){clock_unix_us(), digest_view(lookup->key), parts});
    struct cursor list = {.rest = old_note};
    struct earlier earlier;
    for (size_t count = 1; count < MOST_PER_SOURCE && next_earlier(&list, &earlier);) {
        if (view_equal(earlier.parts, parts) || note.size + earlier.parts.size > LARGEST_NOTE_BYTES)
            continue;
        add_earlier(&note, earlier);
        count++;
    }
    if (!note.failed)
        note_write(lookup->store, key, "note", buffer_view(&note));
    buffer_release(&note);
}

static void consult_source(struct miss *miss, const struct miss_lookup *lookup,
                           const struct miss_request *request, struct digest key)
{
    struct entry entry;
    struct view note = note_read(lookup->store, key, &entry);
    if (!miss->cause)
        explain_by_note(miss, lookup, request, note);
    if (lookup->is_stored)
        remember(lookup, buffer_view(&request->parts), key, note);
    entry_release(&entry);
}

static bool is_of_same_build(struct view parts, struct view note)
{
    struct view build = miss_parts_first(parts, MISS_PART_BUILD).digest;
    struct earlier latest;
    return build.size && next_earlier(&(struct cursor){.rest = note}, &latest) &&
           view_equal(build, miss_parts_first(latest.parts, MISS_PART_BUILD).digest);
}

static void consult_name(struct miss *miss, const struct miss_lookup *lookup,
                         const struct miss_request *request)
{
    struct digest key;
    if (!has_own_name(request) ||
        !note_key(request, 1U << MISS_NAME | 1U << MISS_TARGET | 1U << MISS_OPTION, &key))
        return;
    struct view parts = buffer_view(&request->parts);
    if (!miss->cause) {
        struct entry entry;
        struct view note = note_read(lookup->store, key, &entry);
        if (!is_of_same_build(parts, note))
            explain_by_note(miss, lookup, request, note);
        entry_release(&entry);
    }
    if (lookup->is_stored)
        remember(lookup, parts, key, (struct view){0});
}

void miss_explain(struct miss *miss, struct miss_request *request, const struct miss_lookup *lookup)
{
    struct digest source;
    if (request->kind && !request->parts.failed && note_key(request, 1U << MISS_SOURCE, &source)) {
        memcpy(miss->source, digest_to_text(source).text, sizeof(miss->source) - 1);
        if (lookup->has_missed) {
            consult_source(miss, lookup, request, source);
            consult_name(miss, lookup, request);
            if (!miss->cause)
                miss_set(miss, MISS_NEVER_SEEN, NULL);
        }
    }
    buffer_release(&request->parts);
}
