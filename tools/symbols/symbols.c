#include "tools/symbols/symbols.h"

#include "common/base/array.h"
#include "tools/report/intern.h"
#include "tools/symbols/demangle.h"
#include "tools/symbols/symbol_file.h"

#include <stdlib.h>
#include <sys/stat.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* Each array has an element for each key of its table. */
struct symbols {
    struct intern file_keys;
    struct symbol_file *files;
    size_t file_count;
    struct intern frame_keys;
    struct symbols_answer *answers;
    size_t answer_count;
    struct buffer key;
    time_t logged_at;
};

struct symbols *symbols_open(void)
{
    return calloc(1, sizeof(struct symbols));
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->answer_count; i++) {
        const struct symbols_answer *answer = &symbols->answers[i];
        for (size_t j = 0; j < answer->count; j++)
            free((void *)answer->places[j].function);
        free((void *)answer->places);
    }
    for (size_t i = 0; i < symbols->file_count; i++)
        symbol_file_close(&symbols->files[i]);
    free(symbols->answers);
    free(symbols->files);
    intern_release(&symbols->file_keys);
    intern_release(&symbols->frame_keys);
    buffer_release(&symbols->key);
    free(symbols);
}

void symbols_set_log_time(struct symbols *symbols, time_t logged_at)
{
    if (symbols)
        symbols->logged_at = logged_at;
}

static void open_file(const struct symbols *symbols, struct symbol_file *file, const char *object,
                      const char *build_id)
{
    struct stat status;
    if (!*build_id && symbols->logged_at && stat(object, &status) == 0 &&
        status.st_mtime > symbols->logged_at)
        *file = (struct symbol_file){.status = SYMBOLS_FILE_CHANGED};
    else
        symbol_file_open(file, object, build_id, DEBUG_ROOT);
}

/* Counts from 1. 0 when memory runs out. */
static uint32_t file_number(struct symbols *symbols, const char *object, const char *build_id)
{
    buffer_truncate(&symbols->key, 0);
    buffer_add_sized(&symbols->key, view_of_string(object));
    buffer_add_string(&symbols->key, build_id);
    if (symbols->key.failed)
        return 0;
    uint32_t number = intern_add(&symbols->file_keys, buffer_view(&symbols->key));
    if (number == symbols->file_count + 1) {
        struct symbol_file *file = ARRAY_PUSH(symbols->files, symbols->file_count);
        if (file)
            open_file(symbols, file, object, build_id);
        else
            symbols->key.failed = true; /* The table is now ahead of the array. */
    }
    return number <= symbols->file_count ? number : 0;
}

static char *readable_name(const char *name)
{
    struct buffer text = {0};
    if (name)
        demangle(name, &text);
    if (text.failed)
        buffer_release(&text);
    return (char *)text.data;
}

static struct symbols_answer look_up(struct symbol_file *file, uint64_t return_address)
{
    /* The call is the instruction before, which may belong to another line or function. */
    struct symbols_place found[DEBUG_INFO_MAX_PLACES];
    size_t count = symbol_file_find(file, return_address - 1, found);
    struct symbols_place *places = count ? calloc(count, sizeof(*places)) : NULL;
    if (!places)
        return (struct symbols_answer){.status = file->status};
    for (size_t i = 0; i < count; i++) {
        places[i] = found[i];
        places[i].function = readable_name(found[i].function);
    }
    return (struct symbols_answer){SYMBOLS_RESOLVED, places, count};
}

struct symbols_answer symbols_resolve(struct symbols *symbols, struct symbols_frame frame)
{
    const struct symbols_answer nothing = {.status = SYMBOLS_NO_SYMBOL};
    if (!symbols || !frame.object || !*frame.object)
        return nothing;
    uint32_t file = file_number(symbols, frame.object, frame.build_id ? frame.build_id : "");
    if (!file)
        return nothing;
    const uint64_t key[] = {file, frame.address};
    uint32_t number = intern_add(&symbols->frame_keys, view_of(key, sizeof(key)));
    if (number == symbols->answer_count + 1) {
        struct symbols_answer *answer = ARRAY_PUSH(symbols->answers, symbols->answer_count);
        if (answer)
            *answer = look_up(&symbols->files[file - 1], frame.address);
        else
            symbols->key.failed = true;
    }
    return number && number <= symbols->answer_count ? symbols->answers[number - 1] : nothing;
}

const char *symbols_status_name(enum symbols_status status)
{
    static const char *const names[] = {
        [SYMBOLS_RESOLVED] = "resolved",         [SYMBOLS_NO_SYMBOL] = "no_symbol",
        [SYMBOLS_FILE_MISSING] = "file_missing", [SYMBOLS_FILE_CHANGED] = "file_changed",
        [SYMBOLS_FILE_DAMAGED] = "file_damaged",
    };
    return names[status];
}
