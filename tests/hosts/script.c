#include "tests/hosts/script.h"

#include "common/base/array.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void say(const char *format, ...)
{
    int saved_errno = errno;
    char line[2 * HOST_LOG_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length] = '\n';
    syscall(SYS_write, STDOUT_FILENO, line, length + 1);
    errno = saved_errno;
}

void give_up(const char *what)
{
    fprintf(stderr, "host: cannot use %s\n", what);
    _exit(99);
}

unsigned number(const char *word)
{
    uint64_t value = 0;
    if (!text_parse_u64(view_of_string(word), &value))
        give_up(word);
    return (unsigned)value;
}

static const struct command *find_command(const char *name)
{
    const struct command *tables[] = {driver_commands, process_commands, symbol_commands};
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++) {
        for (const struct command *command = tables[i]; command->name; command++) {
            if (strcmp(command->name, name) == 0)
                return command;
        }
    }
    give_up(name);
}

static char **take(struct script *script, size_t count)
{
    if (count > script->count)
        give_up("a script that ends early");
    script->count -= count;
    script->words += count;
    return script->words - count;
}

static struct script take_block(struct script *script)
{
    char **opening = script->words;
    int depth = 0;
    do {
        const char *word = *take(script, 1);
        depth += (strcmp(word, "[") == 0) - (strcmp(word, "]") == 0);
    } while (depth > 0);
    if (script->words - opening < 2)
        give_up("a command without its block");
    return (struct script){opening + 1, (size_t)(script->words - opening) - 2};
}

void script_run(struct host *host, struct script script)
{
    while (script.count) {
        const struct command *command = find_command(*take(&script, 1));
        char **arguments = take(&script, command->argument_count);
        struct script block = command->takes_block ? take_block(&script) : (struct script){0};
        command->run(host, arguments, block);
    }
}

void script_main(char **words, size_t count)
{
    struct host host = {.route = linked_find("cuInit") ? "linked" : "handle"};
    script_run(&host, (struct script){words, count});
}
