#include "tools/cache/output.h"

#include "common/base/text.h"
#include "tools/commands.h"
#include "tools/format.h"

#include <inttypes.h>

const char *output_kind_name(const char *kind)
{
    return *kind ? kind : "damaged";
}

void output_print_usage(struct store_usage usage)
{
    printf("%" PRIu64 " %s, %s", usage.entries, usage.entries == 1 ? "entry" : "entries",
           format_size(usage.size_bytes).text);
}

int output_store_error(const char *action, const char *folder, enum reason reason)
{
    return command_error("cannot %s %s: %s (%s)", action, folder, reason_cause(reason),
                         reason_name(reason));
}

bool output_add_integer(cJSON *object, const char *name, uint64_t value)
{
    char digits[24];
    snprintf(digits, sizeof(digits), "%" PRIu64, value);
    return cJSON_AddRawToObject(object, name, digits) != NULL;
}

bool output_add_text(cJSON *object, const char *name, const char *text)
{
    struct buffer valid = {0};
    for (struct cursor in = {.rest = view_of_string(text)}; in.rest.size > 0;) {
        size_t length = text_utf8_length(in.rest);
        struct view character = cursor_take(&in, length ? length : 1);
        buffer_add(&valid, length ? character : view_of_string("\xEF\xBF\xBD"));
    }
    bool ok = !valid.failed && cJSON_AddStringToObject(object, name, buffer_string(&valid));
    buffer_release(&valid);
    return ok;
}

bool output_add_usage(cJSON *object, struct store_usage usage)
{
    return output_add_integer(object, "entries", usage.entries) &&
           output_add_integer(object, "bytes", usage.size_bytes);
}

int output_print_json(cJSON *root, bool is_complete)
{
    char *text = is_complete ? cJSON_Print(root) : NULL;
    cJSON_Delete(root);
    if (!text)
        return command_error("out of memory");
    puts(text);
    cJSON_free(text);
    return EXIT_FINE;
}
