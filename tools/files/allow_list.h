/* --allow: the files and packages that do not fail a command's --fail-on. */
#pragma once

#include "tools/cli/options.h"

/* Set the first two members to the conditions that a rule may name, and zero the rest. */
struct allow_list {
    const char *const *conditions;
    size_t condition_count;
    struct allow_rule *rules;
    size_t count;
};

/* The row for a command's option table. */
// clang-format off
#define ALLOW_LIST_OPTION(list)                                                          \
    {"--allow", "LIST", "Spare these packages or files: cudnn, no_binary:lib*.so, @FILE", \
     .parse = {allow_list_parse, &(list)}}
// clang-format on

/* Adds rules that commas separate. A rule is PATTERN or CONDITION:PATTERN. @FILE stands for the
 * rules in a file, one on each line, where # starts a comment line. */
int allow_list_parse(const char *name, const char *text, void *list);

/* Whether a rule spares the file at `path` from `condition`. A pattern is a shell's, in any letter
 * case. It must match the name or product of the file's package, or the file's name. One with a /
 * or a ! may also match the path, from its start or from after any of those. */
bool allow_list_covers(struct allow_list *list, const char *condition, const char *path);

/* Names on stderr each rule that has covered nothing, and releases the rules. */
void allow_list_finish(struct allow_list *list);
