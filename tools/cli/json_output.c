#include "tools/cli/json_output.h"

struct record json_output_begin(const char *kind)
{
    struct record json;
    record_init(&json, kind);
    record_number(&json, "schema", 1);
    return json;
}

void json_output_end(struct record *json)
{
    struct view text = record_finish(json);
    fwrite(text.data, 1, text.size, stdout);
    record_release(json);
}

/* Holds back the last character, by which the record knows whether a comma is due. */
void json_output_flush(struct record *json, FILE *out)
{
    struct buffer *text = &json->text;
    fwrite(text->data, 1, text->size - 1, out);
    text->data[0] = text->data[text->size - 1];
    buffer_truncate(text, 1);
}

void json_output_nullable(struct record *json, const char *name, const char *value)
{
    if (value)
        record_string(json, name, value);
    else
        record_null(json, name);
}

/* The record writes the comma and the name, with a null that the value then replaces. */
void json_output_raw(struct record *json, const char *name, const char *value)
{
    record_null(json, name);
    buffer_truncate(&json->text, json->text.size - strlen("null"));
    buffer_add_string(&json->text, value);
}
