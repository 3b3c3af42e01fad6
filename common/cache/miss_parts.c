#include "common/cache/miss_parts.h"

#include "common/base/text.h"

enum {
    MOST_DESCRIBED = 3,
    MOST_COUNTED = 16, /* Bounds the work on long lists that have little in common. */
    LONGEST_LABEL_BYTES = 300
};

void miss_add_digest(struct miss_request *request, enum miss_cause part, struct view label,
                     struct digest content)
{
    buffer_add_u32(&request->parts, part);
    buffer_add(&request->parts, digest_view(&content));
    view_slice(label, 0, LONGEST_LABEL_BYTES, &label);
    buffer_add_sized(&request->parts, label);
}

void miss_add(struct miss_request *request, enum miss_cause part, const char *label,
              struct view content)
{
    miss_add_digest(request, part, view_of_string(label), digest_of(content));
}

void miss_add_text(struct miss_request *request, enum miss_cause part, const char *text)
{
    if (text)
        miss_add(request, part, text, view_of_string(text));
}

void miss_add_options(struct miss_request *request, struct view options, const char *target_prefix)
{
    for (struct view option; text_next_field(&options, '\0', &option);) {
        if (view_starts_with(option, view_of_string(target_prefix)))
            miss_add_text(request, MISS_TARGET, (const char *)option.data + strlen(target_prefix));
        else
            miss_add_text(request, MISS_OPTION, (const char *)option.data);
    }
}

void miss_add_compiler(struct miss_request *request, const char *version, const char *id)
{
    miss_add(request, MISS_COMPILER, version, view_of_string(id));
}

void miss_add_build(struct miss_request *request, const char *id)
{
    if (*id)
        miss_add(request, MISS_PART_BUILD, NULL, view_of_string(id));
}

bool miss_parts_next(struct cursor *parts, struct miss_part *part)
{
    part->kind = (enum miss_cause)cursor_u32(parts);
    part->digest = cursor_take(parts, sizeof(struct digest));
    part->label = cursor_sized(parts);
    return !parts->failed;
}

const char *miss_change_name(enum miss_change change)
{
    static const char *const names[] = {
        [MISS_CHANGED] = "changed", [MISS_NEW] = "is new", [MISS_GONE] = "is gone"};
    return names[change];
}

static bool next_of_kind(struct cursor *parts, enum miss_cause kind, struct miss_part *part)
{
    while (miss_parts_next(parts, part))
        if (part->kind == kind)
            return true;
    return false;
}

struct miss_part miss_parts_first(struct view parts, enum miss_cause kind)
{
    struct miss_part part;
    return next_of_kind(&(struct cursor){.rest = parts}, kind, &part) ? part
                                                                      : (struct miss_part){0};
}

/* Searches from *position and then from the start, so lists in one order take linear time. */
static bool find_label(struct view list, struct cursor *position, const struct miss_part *wanted,
                       struct miss_part *found)
{
    for (int pass = 0; pass < 2; pass++) {
        while (next_of_kind(position, wanted->kind, found))
            if (view_equal(found->label, wanted->label))
                return true;
        *position = (struct cursor){.rest = list};
    }
    return false;
}

/* Counts one difference. True if the caller is to describe it. */
static bool count(struct miss_difference *difference, enum miss_cause kind)
{
    if (difference->count++ == 0)
        difference->cause = kind;
    else if (difference->count <= MOST_DESCRIBED)
        buffer_add_string(&difference->detail, "; ");
    else if (difference->count == MOST_DESCRIBED + 1)
        buffer_add_string(&difference->detail, "; and more");
    return difference->count <= MOST_DESCRIBED;
}

static void add_label(struct buffer *out, struct view label, const char *otherwise)
{
    buffer_add(out, label.size ? label : view_of_string(otherwise));
}

static void note_change(struct miss_difference *difference, const struct miss_part *part,
                        enum miss_change change)
{
    if (!count(difference, part->kind))
        return;
    const char *verb = miss_change_name(change);
    if (part->kind != MISS_HEADER && change != MISS_CHANGED)
        verb = change == MISS_NEW ? "added" : "removed";
    add_label(&difference->detail, part->label, part->kind == MISS_SOURCE ? "the source" : "\"\"");
    buffer_printf(&difference->detail, " %s", verb);
}

/* Counts each part of `list` that `other` lacks. With MISS_NEW, it counts changed parts too. */
static void compare_members(struct miss_difference *difference, enum miss_cause kind,
                            struct view list, struct view other, enum miss_change if_absent)
{
    struct cursor parts = {.rest = list};
    struct cursor position = {.rest = other};
    struct miss_part part;
    struct miss_part found;
    while (difference->count < MOST_COUNTED && next_of_kind(&parts, kind, &part)) {
        if (!find_label(other, &position, &part, &found))
            note_change(difference, &part, if_absent);
        else if (if_absent == MISS_NEW && !view_equal(part.digest, found.digest))
            note_change(difference, &part, MISS_CHANGED);
    }
}

/* Ignores the names of sources, which note_renamed_sources compares. */
static bool same_sequence(enum miss_cause kind, struct view before, struct view now)
{
    struct cursor old_parts = {.rest = before};
    struct cursor new_parts = {.rest = now};
    struct miss_part old;
    struct miss_part new;
    while (next_of_kind(&old_parts, kind, &old))
        if (!next_of_kind(&new_parts, kind, &new) || !view_equal(old.digest, new.digest) ||
            (kind != MISS_SOURCE && !view_equal(old.label, new.label)))
            return false;
    return !next_of_kind(&new_parts, kind, &new);
}

static void compare_list(struct miss_difference *difference, enum miss_cause kind,
                         struct view before, struct view now)
{
    size_t earlier = difference->count;
    compare_members(difference, kind, now, before, MISS_NEW);
    compare_members(difference, kind, before, now, MISS_GONE);
    if (difference->count == earlier && count(difference, kind))
        buffer_add_string(&difference->detail, "reordered or repeated");
}

static void compare_single(struct miss_difference *difference, enum miss_cause kind,
                           struct view before, struct view now)
{
    struct miss_part old = miss_parts_first(before, kind);
    struct miss_part new = miss_parts_first(now, kind);
    if (!count(difference, kind))
        return;
    const char *absent = kind == MISS_TARGET ? "the default" : "none";
    add_label(&difference->detail, old.label, absent);
    buffer_add_string(&difference->detail, " -> ");
    if (kind == MISS_COMPILER && view_equal(old.label, new.label))
        buffer_add_string(&difference->detail, "another build of it");
    else
        add_label(&difference->detail, new.label, absent);
}

/* A source that has no name of its own is described by the request's name. */
static void note_changed_source(struct miss_difference *difference, struct view now)
{
    struct miss_part source = {.kind = MISS_SOURCE,
                               .label = miss_parts_first(now, MISS_NAME).label};
    note_change(difference, &source, MISS_CHANGED);
}

/* For two requests with the same sources. */
static void note_renamed_sources(struct miss_difference *difference, struct view before,
                                 struct view now)
{
    struct cursor old_parts = {.rest = before};
    struct cursor new_parts = {.rest = now};
    struct miss_part old;
    struct miss_part new;
    while (next_of_kind(&old_parts, MISS_SOURCE, &old) &&
           next_of_kind(&new_parts, MISS_SOURCE, &new)) {
        if (view_equal(old.label, new.label) || !count(difference, MISS_NAME))
            continue;
        add_label(&difference->detail, old.label, "none");
        buffer_add_string(&difference->detail, " -> ");
        add_label(&difference->detail, new.label, "none");
    }
}

struct miss_difference miss_parts_compare(struct view before, const struct miss_request *request)
{
    struct miss_difference difference = {0};
    struct view now = buffer_view(&request->parts);
    for (enum miss_cause kind = MISS_SOURCE; kind <= MISS_NAME; kind++) {
        if ((kind == MISS_NAME && request->name_is_outside_key) || same_sequence(kind, before, now))
            continue;
        if (kind == MISS_SOURCE && !miss_parts_first(now, kind).label.size)
            note_changed_source(&difference, now);
        else if (kind == MISS_COMPILER || kind == MISS_TARGET || kind == MISS_NAME)
            compare_single(&difference, kind, before, now);
        else
            compare_list(&difference, kind, before, now);
    }
    if (same_sequence(MISS_SOURCE, before, now))
        note_renamed_sources(&difference, before, now);
    if (!difference.count && miss_parts_first(before, MISS_FOLDER).label.size &&
        !same_sequence(MISS_FOLDER, before, now))
        compare_single(&difference, MISS_FOLDER, before, now);
    return difference;
}
