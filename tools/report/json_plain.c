#include "tools/report/json_plain.h"

#include <limits.h>

enum {
    MAX_DEPTH = 8,
    MAX_DIGITS = 19, /* Fits 64 bits. */
    PADDING = 8      /* Zeros after the copy, so that no read needs a bound. */
};

/* The functions here take a place in the copy, and give that after what they read, or NULL. */

static inline char *take_string(char *at, char **text)
{
    const uint64_t ones = 0x0101010101010101;
    if (*at++ != '"')
        return NULL;
    *text = at;
    for (uint64_t word;; at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        uint64_t borrows =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t stops = (borrows | word) & ones * 0x80;
        if (stops) {
            at += __builtin_ctzll(stops) / 8;
            break;
        }
    }
    if (*at != '"')
        return NULL;
    *at = '\0';
    return at + 1;
}

static char *take_number(char *at, cJSON *node)
{
    const char *start = at;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9' && at - start < MAX_DIGITS; at++)
        value = value * 10 + (uint64_t)(*at - '0');
    node->type = cJSON_Number;
    node->valuedouble = (double)value;
    node->valueint = value > INT_MAX ? INT_MAX : (int)value;
    return at == start || (*start == '0' && at - start > 1) ? NULL : at;
}

static char *take_scalar(char *at, cJSON *node)
{
    if (*at == '"') {
        node->type = cJSON_String;
        return take_string(at, &node->valuestring);
    }
    if (*at != 't' && *at != 'f')
        return take_number(at, node);
    const char *word = *at == 't' ? "true" : "false";
    node->type = *at == 't' ? cJSON_True : cJSON_False;
    node->valueint = *at == 't';
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

struct tree {
    cJSON *unused, *end;
    cJSON *open[MAX_DEPTH];
    size_t depth;
};

static bool closes(const struct tree *tree, char character)
{
    return tree->depth &&
           character == (tree->open[tree->depth - 1]->type == cJSON_Object ? '}' : ']');
}

/* Adds a node to the innermost container, and reads its name if that is an object. */
static char *begin_member(struct tree *tree, char *at, cJSON **member)
{
    if (tree->unused == tree->end)
        return NULL;
    cJSON *parent = tree->open[tree->depth - 1];
    cJSON *node = *member = tree->unused++;
    *node = (cJSON){0};
    if (parent->child) {
        node->prev = parent->child->prev;
        node->prev->next = node;
    } else {
        parent->child = node;
    }
    parent->child->prev = node;
    if (parent->type != cJSON_Object)
        return at;
    at = take_string(at, &node->string);
    return at && *at == ':' ? at + 1 : NULL;
}

static char *take_tree(struct tree *tree, char *at, cJSON *node)
{
    while (at) {
        bool opens = *at == '{' || *at == '[';
        if (opens && tree->depth == MAX_DEPTH)
            return NULL;
        if (opens) {
            node->type = *at++ == '{' ? cJSON_Object : cJSON_Array;
            tree->open[tree->depth++] = node;
        } else if (!(at = take_scalar(at, node))) {
            return NULL;
        }
        bool is_first = opens && !closes(tree, *at);
        for (; closes(tree, *at); at++)
            tree->depth--;
        if (!tree->depth)
            return at;
        if (!is_first && *at++ != ',')
            return NULL;
        at = begin_member(tree, at, &node);
    }
    return NULL;
}

const cJSON *json_plain_parse(struct view line, uint8_t *space, size_t space_bytes)
{
    size_t copy_bytes = line.size + PADDING;
    if (!line.size || space_bytes < copy_bytes + sizeof(cJSON))
        return NULL;
    char *copy = (char *)space + space_bytes - copy_bytes;
    memcpy(copy, line.data, line.size);
    memset(copy + line.size, 0, PADDING);

    cJSON *root = (cJSON *)space;
    *root = (cJSON){0};
    struct tree tree = {.unused = root + 1,
                        .end = root + (space_bytes - copy_bytes) / sizeof(cJSON)};
    return take_tree(&tree, copy, root) == copy + line.size ? root : NULL;
}
