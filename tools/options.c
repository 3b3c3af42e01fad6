#include "tools/options.h"

#include "common/base/text.h"
#include "tools/commands.h"

#include <string.h>

bool options_take_value(char ***next, const char *name, const char **value)
{
    const char *word = **next;
    size_t length = strlen(name);
    bool is_letter = length == 2;
    if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '=' && !is_letter))
        return false;
    (*next)++;
    if (word[length])
        *value = word + length + (word[length] == '=');
    else
        *value = **next && strncmp(**next, "--", 2) != 0 ? *(*next)++ : "";
    return true;
}

bool options_take_flag(char ***next, const char *name, bool *flag)
{
    if (strcmp(**next, name) != 0)
        return false;
    (*next)++;
    *flag = true;
    return true;
}

int options_parse_duration(const char *option, const char *text, uint64_t *duration_ns)
{
    if (text_parse_duration(view_of_string(text), 0, duration_ns))
        return EXIT_FINE;
    return command_error("%s is '%s', expected a time such as 50ms, 1.5s, 2min or 30d", option,
                         text);
}

int options_parse_size(const char *option, const char *text, uint64_t *size_bytes)
{
    if (text_parse_size(view_of_string(text), size_bytes))
        return EXIT_FINE;
    return command_error("%s is '%s', expected a size such as 500M, 20G or 1.5GiB", option, text);
}
