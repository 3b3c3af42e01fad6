#include "common/base/text.h"

#include "common/base/clock.h"

static struct view skip(struct view text, size_t count)
{
    view_slice(text, count, text.size - count, &text);
    return text;
}

bool text_is_space(uint8_t character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

/* Text that was copied from a web page may hold no-break spaces. */
static size_t blank_at_start(struct view text)
{
    if (view_starts_with(text, view_of_string("\xC2\xA0")))
        return 2;
    return text.size && text_is_space(text.data[0]);
}

static size_t blank_at_end(struct view text)
{
    if (text.size >= 2 && blank_at_start(skip(text, text.size - 2)) == 2)
        return 2;
    return text.size && text_is_space(text.data[text.size - 1]);
}

struct view text_trim(struct view text)
{
    struct view byte_order_mark = view_of_string("\xEF\xBB\xBF");
    if (view_starts_with(text, byte_order_mark))
        text = skip(text, byte_order_mark.size);
    for (size_t size; (size = blank_at_start(text));)
        text = skip(text, size);
    for (size_t size; (size = blank_at_end(text));)
        text.size -= size;
    return text;
}

uint8_t text_lower(uint8_t character)
{
    return character >= 'A' && character <= 'Z' ? (uint8_t)(character + ('a' - 'A')) : character;
}

static bool equal_ignoring_case(struct view a, struct view b)
{
    for (size_t i = 0; a.size == b.size && i < a.size; i++)
        if (text_lower(a.data[i]) != text_lower(b.data[i]))
            return false;
    return a.size == b.size;
}

bool text_is_word(struct view text, const char *word)
{
    return equal_ignoring_case(text_trim(text), view_of_string(word));
}

bool text_means_none(struct view text)
{
    return text_is_word(text, "none") || text_is_word(text, "off");
}

bool text_next_word(struct view *rest, struct view *word)
{
    while (rest->size && text_is_space(rest->data[0]))
        *rest = skip(*rest, 1);
    size_t length = 0;
    while (length < rest->size && !text_is_space(rest->data[length]))
        length++;
    *word = view_of(rest->data, length);
    *rest = skip(*rest, length);
    return length > 0;
}

bool text_next_field(struct view *rest, char separator, struct view *field)
{
    if (rest->size == 0)
        return false;
    const uint8_t *end = memchr(rest->data, separator, rest->size);
    *field = view_of(rest->data, end ? (size_t)(end - rest->data) : rest->size);
    *rest = skip(*rest, field->size + (end ? 1 : 0));
    return true;
}

bool text_parse_u64(struct view text, uint64_t *value)
{
    uint64_t total = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned)text.data[i] - '0';
        if (digit > 9 || total > (UINT64_MAX - digit) / 10)
            return false;
        total = total * 10 + digit;
    }
    *value = total;
    return text.size > 0;
}

static struct view take_digits(struct cursor *in)
{
    size_t length = 0;
    while (length < in->rest.size && text_is_digit(in->rest.data[length]))
        length++;
    return cursor_take(in, length);
}

struct unit {
    const char *names; /* With blanks between them. */
    uint64_t factor;
};

/* `units` ends with a factor of 0, which is also the answer for an unknown name. */
static uint64_t factor_of(const struct unit *units, struct view typed)
{
    for (; units->factor; units++) {
        struct view names = view_of_string(units->names);
        for (struct view name; text_next_word(&names, &name);)
            if (equal_ignoring_case(text_trim(typed), name))
                return units->factor;
    }
    return 0;
}

static bool parse_quantity(struct view text, const struct unit *units, uint64_t bare_factor,
                           uint64_t *quantity)
{
    struct cursor in = {.rest = text_trim(text)};
    struct view whole = take_digits(&in);
    struct view decimals = {0};
    if (view_starts_with(in.rest, view_of_string("."))) {
        cursor_take(&in, 1);
        decimals = take_digits(&in);
    }
    uint64_t factor = in.rest.size ? factor_of(units, in.rest) : bare_factor;
    uint64_t count = 0;
    if (!factor || (factor == 1 && decimals.size) || whole.size + decimals.size == 0 ||
        (whole.size && !text_parse_u64(whole, &count)) || count >= INT64_MAX / factor)
        return false;
    uint64_t part = 0;
    for (size_t i = decimals.size; i > 0; i--)
        part = (part + (uint64_t)(decimals.data[i - 1] - '0') * factor) / 10;
    *quantity = count * factor + part;
    return true;
}

bool text_parse_size(struct view text, uint64_t *size_bytes)
{
    static const struct unit units[] = {{"b bytes", 1},
                                        {"k kb ki kib", 1ULL << 10},
                                        {"m mb mi mib", 1ULL << 20},
                                        {"g gb gi gib", 1ULL << 30},
                                        {"t tb ti tib", 1ULL << 40},
                                        {0}};
    /* A bare 20 probably means gigabytes and not bytes, so it is refused. */
    uint64_t bare;
    bool is_doubtful = text_parse_u64(text_trim(text), &bare) && bare > 0 && bare < 1024;
    return !is_doubtful && parse_quantity(text, units, 1, size_bytes);
}

bool text_parse_duration(struct view text, uint64_t bare_ns, uint64_t *duration_ns)
{
    static const struct unit units[] = {{"ns", 1},
                                        {"us \u00b5s", 1000},
                                        {"ms", NS_PER_MS},
                                        {"s sec second seconds", NS_PER_S},
                                        {"m min minute minutes", 60 * NS_PER_S},
                                        {"h hour hours", 3600 * NS_PER_S},
                                        {"d day days", 86400 * NS_PER_S},
                                        {"w week weeks", 604800 * NS_PER_S},
                                        {0}};
    return parse_quantity(text, units, bare_ns, duration_ns);
}

void text_write_hex(char *out, struct view bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        *out++ = digits[bytes.data[i] >> 4];
        *out++ = digits[bytes.data[i] & 15];
    }
    *out = '\0';
}

size_t text_utf8_length(struct view text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.size == 0)
        return 0;
    uint8_t lead = text.data[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || length > text.size)
        return 0;

    uint32_t code = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.data[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text.data[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

static bool is_control(const uint8_t *character, size_t length)
{
    if (length == 1)
        return character[0] < ' ' || character[0] == 0x7F;
    if (length == 2)
        return character[0] == 0xC2 && character[1] < 0xA0;
    /* U+2028 to U+202E and U+2066 to U+2069 break a line or reverse the text after them. */
    unsigned rest = (character[1] & 0x3FU) << 6 | (character[2] & 0x3FU);
    return character[0] == 0xE2 &&
           ((rest >= 0x28 && rest <= 0x2E) || (rest >= 0x66 && rest <= 0x69));
}

void text_add_printable(struct buffer *out, struct view text)
{
    while (text.size) {
        size_t length = text_utf8_length(text);
        if (length == 0 || is_control(text.data, length)) {
            buffer_printf(out, "\\x%02x", text.data[0]);
            length = 1;
        } else {
            buffer_add(out, view_of(text.data, length));
        }
        text = skip(text, length);
    }
}
