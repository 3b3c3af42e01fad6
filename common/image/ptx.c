/* Parses bare PTX: reads its .version and .target, and finds the NUL that ends it. */
#include "common/base/text.h"
#include "common/image/formats.h"

/* A position in the text. It never moves past a NUL, since the memory after that may be unreadable.
 */
struct scanner {
    struct view text;
    size_t position;
};

/* The character `ahead` of the position, or 0 at the end. The caller must know that none of the
 * characters in between is 0. */
static uint8_t peek(const struct scanner *scanner, size_t ahead)
{
    size_t position = scanner->position + ahead;
    return position < scanner->text.size ? scanner->text.data[position] : 0;
}

static bool take_literal(struct scanner *scanner, const char *literal)
{
    size_t length = 0;
    for (; literal[length]; length++) {
        if (peek(scanner, length) != (uint8_t)literal[length])
            return false;
    }
    scanner->position += length;
    return true;
}

static void skip_past(struct scanner *scanner, const char *end)
{
    while (peek(scanner, 0) && !take_literal(scanner, end))
        scanner->position++;
}

static void skip_blanks_and_comments(struct scanner *scanner)
{
    for (;;) {
        if (text_is_space(peek(scanner, 0)))
            scanner->position++;
        else if (take_literal(scanner, "//"))
            skip_past(scanner, "\n");
        else if (take_literal(scanner, "/*"))
            skip_past(scanner, "*/");
        else
            return;
    }
}

static bool take_token(struct scanner *scanner, const char *token)
{
    skip_blanks_and_comments(scanner);
    return take_literal(scanner, token);
}

static struct view take_word(struct scanner *scanner)
{
    size_t start = scanner->position;
    while (text_is_word_character(peek(scanner, 0)))
        scanner->position++;
    return view_of(scanner->text.data + start, scanner->position - start);
}

static bool take_number(struct scanner *scanner, unsigned *number)
{
    uint64_t value;
    if (!text_parse_u64(take_word(scanner), &value) || value > UINT16_MAX)
        return false;
    *number = (unsigned)value;
    return true;
}

static bool take_version(struct scanner *scanner, struct image_entry *entry)
{
    if (!take_token(scanner, ".version"))
        return false;
    skip_blanks_and_comments(scanner);
    return take_number(scanner, &entry->isa_major) && take_literal(scanner, ".") &&
           take_number(scanner, &entry->isa_minor);
}

static bool take_target(struct scanner *scanner, struct image_entry *entry)
{
    if (!take_token(scanner, ".target"))
        return false;
    do {
        if (take_token(scanner, "sm_") || take_token(scanner, "compute_")) {
            if (entry->arch.sm || !image_parse_arch(take_word(scanner), &entry->arch))
                return false;
        } else if (view_equal(take_word(scanner), view_of_string("debug"))) {
            entry->debug = true;
        }
    } while (take_token(scanner, ","));
    return entry->arch.sm != 0;
}

enum reason ptx_parse(struct image *image, struct view bytes)
{
    struct scanner scanner = {.text = bytes};
    struct image_entry entry = {.kind = CODE_PTX, .stored = bytes, .has_digest = true};
    if (!take_version(&scanner, &entry) || !take_target(&scanner, &entry))
        return REASON_UNKNOWN_IMAGE;
    entry.digest = digest_of_string(&entry.stored);
    if (entry.stored.size == IMAGE_MAX_BYTES)
        return REASON_CORRUPT_IMAGE;
    return image_set_bare(image, IMAGE_PTX, &entry);
}
