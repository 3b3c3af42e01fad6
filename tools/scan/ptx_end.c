/* Finds where embedded PTX ends. Rust and Go store a string without a NUL, so another may follow.
 */
#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/scan/scanner.h"

static const char *const line_directives[] = {".version", ".target", ".address_size", ".file",
                                              ".loc"};
/* What else may start a statement outside a function. */
static const char *const other_directives[] = {
    ".alias", ".common", ".const",   ".entry",  ".extern", ".func",    ".global",
    ".local", ".pragma", ".section", ".shared", ".tex",    ".visible", ".weak"};

static bool starts_at(struct view text, size_t at, const char *word)
{
    return view_starts_with(view_of(text.data + at, text.size - at), view_of_string(word));
}

/* The position after the next `mark`; 0 if there is none. */
static size_t after(struct view text, size_t at, const char *mark)
{
    const uint8_t *found = memmem(text.data + at, text.size - at, mark, strlen(mark));
    return found ? (size_t)(found - text.data) + strlen(mark) : 0;
}

/* The position after the comment that starts at `at`; `at` if none does; 0 if it has no end. */
static size_t after_comment(struct view text, size_t at)
{
    if (starts_at(text, at, "//"))
        return after(text, at + 2, "\n");
    return starts_at(text, at, "/*") ? after(text, at + 2, "*/") : at;
}

static size_t after_blanks(struct view text, size_t at)
{
    while (at < text.size) {
        size_t next = text_is_space(text.data[at]) ? at + 1 : after_comment(text, at);
        if (next <= at)
            break;
        at = next;
    }
    return at;
}

static bool has_directive(struct view text, size_t at, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t end = at + strlen(names[i]);
        if (starts_at(text, at, names[i]) && end < text.size &&
            !text_is_word_character(text.data[end]))
            return true;
    }
    return false;
}

/* The position after the statement that starts at `at`; 0 if no whole one does. */
static size_t after_statement(struct view text, size_t at)
{
    if (has_directive(text, at, line_directives, ARRAY_COUNT(line_directives)))
        return after(text, at, "\n");
    if (at < text.size && text.data[at] == ';') /* After an initialiser's brace. */
        return at + 1;
    if (!has_directive(text, at, other_directives, ARRAY_COUNT(other_directives)))
        return 0;
    for (size_t depth = 0; at && at < text.size;) {
        uint8_t character = text.data[at];
        depth += character == '{';
        if ((character == ';' && !depth) || (character == '}' && depth && !--depth))
            return at + 1;
        if (character == '"')
            at = after(text, at + 1, "\"");
        else if (character == '/' && after_comment(text, at) != at)
            at = after_comment(text, at);
        else
            at++;
    }
    return 0;
}

size_t ptx_end(struct view text)
{
    size_t end = after_blanks(text, 0);
    for (size_t next; (next = after_statement(text, end));)
        end = after_blanks(text, next);
    /* If code follows, it was a statement that we do not know, and not the end. */
    struct view rest = view_of(text.data + end, text.size - end);
    bool has_code = view_contains(rest, view_of_string(".entry ")) ||
                    view_contains(rest, view_of_string(".func "));
    return has_code || starts_at(text, end, "//") ? text.size : end;
}
