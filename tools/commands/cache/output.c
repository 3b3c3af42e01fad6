#include "tools/commands/cache/output.h"

#include "tools/cli/errors.h"
#include "tools/cli/terminal.h"

const char *output_kind_name(const char *kind)
{
    return *kind ? kind : "damaged";
}

void output_print_usage(FILE *out, struct store_usage usage)
{
    fprintf(out, "%s, %s", format_count(usage.entries, "entry", "entries").text,
            format_size(usage.size_bytes).text);
}

int output_key_file_error(const struct config *config, enum reason reason)
{
    if (!config->key_file_doubt)
        return error_cannot("use", config->key_file, reason);
    return error_print("the key file is in doubt: %s (%s)", config->key_file_doubt,
                       reason_name(reason));
}

void output_add_usage(struct record *json, const char *name, struct store_usage usage)
{
    if (name)
        record_begin_object(json, name);
    record_number(json, "entries", usage.entries);
    record_number(json, "bytes", usage.size_bytes);
    if (name)
        record_end_object(json);
}
