#include "shim/nvrtc/options.h"

#include "common/base/array.h"
#include "common/base/text.h"

#include <stdlib.h>

enum trait {
    NEXT_WORD = 1, /* The value may be the next option. */
    JOINED = 2,    /* The value follows the short name directly, or after "=" or a space. */
    PATHS = 4,
    MTIMES = 8,
    DEBUG = PATHS | MTIMES
};

/* Two spellings belong in one row only if every NVRTC that knows one of them knows both. Despite
 * its manual, NVRTC refuses a value in the next word for some options, such as --std. */
static const struct option {
    const char *name;
    const char *short_name;
    unsigned traits;
    enum reason bypass;
} table[] = {
#define OPTION(name, short_name, traits)      \
    {                                         \
        name, short_name, traits, REASON_NONE \
    }
#define SIMPLE(name) OPTION("--" name, "-" name, 0)
#define VALUED(name) OPTION("--" name, "-" name, NEXT_WORD)
#define BYPASS(name, reason)                    \
    {                                           \
        "--" name, "-" name, 0, REASON_##reason \
    }
    OPTION("--define-macro", "-D", NEXT_WORD | JOINED),
    OPTION("--undefine-macro", "-U", NEXT_WORD | JOINED),
    OPTION("--include-path", "-I", NEXT_WORD | JOINED),
    OPTION("--pre-include", "-include", NEXT_WORD),
    OPTION("--gpu-architecture", "-arch", NEXT_WORD),
    OPTION("--ptxas-options", "-Xptxas", NEXT_WORD),
    OPTION("--device-debug", "-G", DEBUG),
    OPTION("--generate-line-info", "-lineinfo", DEBUG),
    OPTION("--dlink-time-opt", "-dlto", PATHS),
    OPTION("--gen-opt-lto", "-gen-opt-lto", PATHS),
    OPTION("--optix-ir", "-optix-ir", PATHS),
    OPTION("--brief-diagnostics", "-brief-diag", NEXT_WORD),
    OPTION("--device-as-default-execution-space", "-default-device", 0),
    OPTION("--device-c", "-dc", 0),
    OPTION("--device-w", "-dw", 0),
    OPTION("--disable-warnings", "-w", 0),
    OPTION("--display-error-number", "-err-no", 0),
    OPTION("--extensible-whole-program", "-ewp", 0),
    OPTION("--jump-table-density", "-jtd", NEXT_WORD),
    OPTION("--no-display-error-number", "-no-err-no", 0),
    OPTION("--Ofast-compile", "-Ofc", NEXT_WORD),
    OPTION("--optimization-info", "-opt-info", 0),
    OPTION("--relocatable-device-code", "-rdc", NEXT_WORD),
    OPTION("--warning-as-error", "-Werror", NEXT_WORD),
    VALUED("builtin-initializer-list"),
    VALUED("builtin-move-forward"),
    VALUED("diag-error"),
    VALUED("diag-suppress"),
    VALUED("diag-warn"),
    VALUED("dopt"),
    VALUED("fmad"),
    VALUED("fmax-errors"),
    VALUED("ftz"),
    VALUED("instantiate-templates-in-pch"),
    VALUED("maxrregcount"),
    VALUED("modify-stack-limit"),
    VALUED("pch-messages"),
    VALUED("pch-verbose"),
    VALUED("prec-div"),
    VALUED("prec-sqrt"),
    VALUED("split-compile"),
    SIMPLE("device-float128"),
    SIMPLE("device-int128"),
    SIMPLE("device-stack-protector"),
    SIMPLE("extra-device-vectorization"),
    SIMPLE("fdevice-syntax-only"),
    SIMPLE("ffinite-math-only"),
    SIMPLE("fno-signed-zeros"),
    SIMPLE("frandom-seed"),
    SIMPLE("minimal"),
    SIMPLE("no-source-include"),
    SIMPLE("restrict"),
    SIMPLE("std"),
    SIMPLE("use_fast_math"),
    SIMPLE("Wconversion"),
    SIMPLE("Wreorder"),
    BYPASS("no-cache", NO_CACHE_OPTION),
    BYPASS("pch", PRECOMPILED_HEADER),
    BYPASS("create-pch", PRECOMPILED_HEADER),
    BYPASS("use-pch", PRECOMPILED_HEADER),
    BYPASS("pch-dir", PRECOMPILED_HEADER),
    BYPASS("time", TIMING_OPTION),
    BYPASS("fdevice-time-trace", TIMING_OPTION),
};

/* One option, taken apart. */
struct match {
    const struct option *option; /* NULL when it is unknown. */
    bool has_value;
    struct view value;
    bool is_irregular; /* Unknown or oddly spelt, so it is not safe to normalise. */
};

static bool match_name(struct view word, const char *name, bool is_joined, struct match *match)
{
    struct cursor cursor = {.rest = word};
    if (!view_equal(cursor_take(&cursor, strlen(name)), view_of_string(name)))
        return false;
    match->has_value = cursor.rest.size > 0;
    uint64_t next = view_integer(cursor.rest, 0, 1);
    if (next == '=' || (is_joined && next == ' '))
        cursor_take(&cursor, 1);
    else if (match->has_value && !is_joined)
        return false;
    match->value = cursor.rest;
    return true;
}

static bool is_plain_value(struct view value)
{
    return value.size && text_trim(value).size == value.size && value.data[0] != '=' &&
           value.data[0] != '"';
}

static struct match match_word(struct view given)
{
    struct view word = text_trim(given);
    for (const struct option *option = table; option < table + ARRAY_COUNT(table); option++) {
        struct match match = {.option = option};
        if (match_name(word, option->name, false, &match) ||
            match_name(word, option->short_name, option->traits & JOINED, &match)) {
            match.is_irregular =
                word.size != given.size || (match.has_value && !is_plain_value(match.value));
            return match;
        }
    }
    return (struct match){.is_irregular = true};
}

/* An unknown option may be a new kind of debug information. */
static void note_effects(struct nvrtc_options *options, const struct option *option)
{
    unsigned traits = option ? option->traits : DEBUG;
    options->records_paths = options->records_paths || traits & PATHS;
    options->records_mtimes = options->records_mtimes || traits & MTIMES;
    if (option && !options->bypass)
        options->bypass = option->bypass;
}

static void spell(struct buffer *out, const struct match *match)
{
    buffer_add_string(out, match->option->name);
    if (match->has_value) {
        buffer_add_string(out, "=");
        buffer_add(out, match->value);
    }
}

void nvrtc_options_read(struct nvrtc_options *options, const struct nvrtc_strings *given)
{
    *options = (struct nvrtc_options){0};
    /* An irregular word may take the next as its value, so later words are kept as given. */
    bool is_verbatim = false;
    for (size_t i = 0; i < given->count; i++) {
        struct match match = match_word(view_of_string(given->items[i]));
        note_effects(options, match.option);
        is_verbatim = is_verbatim || match.is_irregular;
        if (!is_verbatim && !match.has_value && match.option->traits & NEXT_WORD) {
            match.value = view_of_string(i + 1 < given->count ? given->items[i + 1] : NULL);
            match.has_value = is_plain_value(match.value);
            is_verbatim = !match.has_value;
            i += match.has_value;
        }
        if (is_verbatim)
            buffer_add_string(&options->spelled, given->items[i]);
        else
            spell(&options->spelled, &match);
        buffer_add(&options->spelled, view_of("", 1));
    }
    struct view appended = view_of_string(getenv("NVRTC_APPEND_FLAGS"));
    for (struct view word; text_next_word(&appended, &word);)
        note_effects(options, match_word(word).option);
}
