#include "common/log/record.h"

#include "common/base/text.h"

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x7F && byte != '"' && byte != '\\';
}

/* Adds the first character of `rest`, which is not plain, and gives its length. */
static size_t add_special(struct buffer *out, struct view rest)
{
    static const char digits[] = "0123456789abcdef";
    size_t length = text_utf8_length(rest);
    char byte = (char)rest.data[0];
    if (length == 0)
        buffer_add_string(out, "\\ufffd");
    else if (length > 1)
        buffer_add(out, view_of(rest.data, length));
    else if (byte == '"' || byte == '\\')
        buffer_add(out, view_of((char[]){'\\', byte}, 2));
    else
        buffer_add(out,
                   view_of((char[]){'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15]}, 6));
    return length ? length : 1;
}

static void add_quoted(struct buffer *out, struct view text)
{
    size_t limit = text.size < RECORD_MAX_STRING_BYTES ? text.size : RECORD_MAX_STRING_BYTES;
    size_t done = 0;
    buffer_add_string(out, "\"");
    while (done < limit) {
        size_t start = done;
        while (done < limit && is_plain(text.data[done]))
            done++;
        buffer_add(out, view_of(text.data + start, done - start));
        if (done < limit)
            done += add_special(out, view_of(text.data + done, text.size - done));
    }
    buffer_add_string(out, done < text.size ? "...\"" : "\"");
}

/* Adds the comma and the name that come before a value, and returns the buffer for the value. */
static struct buffer *begin_value(struct record *record, const char *name)
{
    struct buffer *out = &record->text;
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        buffer_add_string(out, ",");
    if (name) {
        add_quoted(out, view_of_string(name));
        buffer_add_string(out, ":");
    }
    return out;
}

void record_init(struct record *record, const char *kind)
{
    *record = (struct record){0};
    record_begin_object(record, NULL);
    record_string(record, LOG_FIELD(kind), kind);
}

void record_release(struct record *record)
{
    buffer_release(&record->text);
}

void record_string(struct record *record, const char *name, const char *value)
{
    if (value)
        record_text(record, name, view_of_string(value));
}

void record_text(struct record *record, const char *name, struct view value)
{
    add_quoted(begin_value(record, name), value);
}

void record_number(struct record *record, const char *name, uint64_t value)
{
    char digits[20];
    size_t first = sizeof(digits);
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_add(begin_value(record, name), view_of(digits + first, sizeof(digits) - first));
}

void record_bool(struct record *record, const char *name, bool value)
{
    buffer_add_string(begin_value(record, name), value ? "true" : "false");
}

void record_null(struct record *record, const char *name)
{
    buffer_add_string(begin_value(record, name), "null");
}

void record_begin_array(struct record *record, const char *name)
{
    buffer_add_string(begin_value(record, name), "[");
}

void record_end_array(struct record *record)
{
    buffer_add_string(&record->text, "]");
}

void record_begin_object(struct record *record, const char *name)
{
    buffer_add_string(begin_value(record, name), "{");
}

void record_end_object(struct record *record)
{
    buffer_add_string(&record->text, "}");
}

struct view record_finish(struct record *record)
{
    buffer_add_string(&record->text, "}\n");
    return record->text.failed ? view_of("", 0) : buffer_view(&record->text);
}
