#include "tools/symbols/symbols.h"

#include "tools/base/keyed_rows.h"
#include "tools/base/names.h"
#include "tools/symbols/demangle.h"
#include "tools/symbols/symbol_file.h"

#include <stdlib.h>
#include <sys/stat.h>

static time_t log_time;

void symbols_set_log_time(time_t logged_at)
{
    log_time = logged_at;
}

/* Both arguments are names. The result is valid until the next call. */
static struct symbol_file *file_of(const char *object, const char *build_id)
{
    static struct keyed_rows files;
    const char *const key[] = {object, build_id};
    size_t known = files.count;
    struct symbol_file *file = KEYED_ROW(&files, key, struct symbol_file);
    struct stat status;
    if (files.count == known)
        return file;
    if (!*build_id && log_time && stat(object, &status) == 0 && status.st_mtime > log_time)
        file->status = SYMBOLS_FILE_CHANGED;
    else
        symbol_file_open(file, object, build_id);
    return file;
}

static struct symbols_answer look_up(struct symbol_file *file, uint64_t return_address)
{
    /* The call is the instruction before, which may belong to another line or function. */
    struct symbols_place found[DEBUG_INFO_MAX_PLACES];
    size_t count = symbol_file_find(file, return_address - 1, found);
    if (!count)
        return (struct symbols_answer){.status = file->status};
    struct symbols_place *places = calloc(count, sizeof(*places));
    for (size_t i = 0; i < count; i++) {
        places[i] = found[i];
        places[i].function = demangle_name(name_of(found[i].function));
    }
    return (struct symbols_answer){SYMBOLS_RESOLVED, places, count};
}

struct symbols_answer symbols_resolve(struct symbols_frame frame)
{
    static struct keyed_rows answers;
    if (!frame.object || !*frame.object)
        return (struct symbols_answer){.status = SYMBOLS_NO_SYMBOL};
    frame.object = name_of(frame.object);
    frame.build_id = name_of(name_or(frame.build_id, ""));
    size_t known = answers.count;
    struct symbols_answer *answer = KEYED_ROW(&answers, frame, struct symbols_answer);
    if (answers.count > known)
        *answer = look_up(file_of(frame.object, frame.build_id), frame.address);
    return *answer;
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
