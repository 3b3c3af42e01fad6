/* What the readers of all logs in one report share. A zeroed one is ready for use. */
#pragma once

#include "tools/report/intern.h"
#include "tools/report/stack.h"

/* A string's number in `names`; 0 for none. */
typedef uint32_t name_id;

enum {
    PROBLEMS_KEPT = 20
};

#define PROBLEM_IN_WHOLE_FILE UINT64_MAX

struct problem {
    name_id file;
    name_id message;
    uint64_t offset;
};

struct findings;

struct reading {
    struct findings *findings; /* Borrowed, or NULL. It is shown every record. */
    struct symbols *symbols;   /* Borrowed, or NULL. It names the frames of stacks. */
    struct named_stacks stacks;
    struct intern names;
    struct buffer arena;   /* Holds the tree of the line in hand. */
    struct buffer scratch; /* For composing a name. */
    name_id *demangled;    /* By name; 0 until asked for. */
    size_t demangled_count;
    struct problem problems[PROBLEMS_KEPT];
    size_t problem_count; /* Includes those that were not kept. */
    bool input_unreadable;
    bool out_of_memory;
};

void reading_release(struct reading *reading);

/* 0 for NULL. */
name_id reading_name(struct reading *reading, const char *text);

/* Names the content of `scratch`, and empties it. 0 if there was none. */
name_id reading_name_scratch(struct reading *reading);

/* NULL for 0. Valid until the next name is added. */
const char *reading_text(const struct reading *reading, name_id name);

/* The last part of a path; "(unknown owner)" for 0. */
const char *reading_file_name(const struct reading *reading, name_id path);

/* The name as its source has it; `name` itself unless it is mangled. Answers are remembered. */
name_id reading_demangled(struct reading *reading, name_id name);

/* Records a fault in the input. The first PROBLEMS_KEPT also go to stderr. */
void reading_complain(struct reading *reading, const char *path, uint64_t offset,
                      const char *message);

/* Complains of a path that could not be read at all. */
void reading_reject(struct reading *reading, const char *path, const char *message);

bool reading_ran_out_of_memory(const struct reading *reading);
