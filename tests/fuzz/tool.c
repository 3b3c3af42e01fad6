#include "tests/fuzz/tool.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tools/cli/errors.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char *tool_input_file(struct view content)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        FUZZ_REQUIRE(fd >= 0);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    }
    FUZZ_REQUIRE(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 && file_write(fd, content));
    return path;
}

struct view tool_report(const struct renderer *renderer, const char *path)
{
    static char *output;
    size_t output_bytes = 0;
    free(output);
    FILE *stream = open_memstream(&output, &output_bytes);
    FUZZ_REQUIRE(stream);
    int exit_code = report_print(&(struct report_request){
        .logs.paths = (const char *[]){path, NULL},
        .outputs = {{renderer, .stream = stream}},
        .output_count = 1,
        .allowed = &(struct allow_list){0},
    });
    FUZZ_REQUIRE(fclose(stream) == 0);
    FUZZ_REQUIRE(exit_code >= EXIT_FINE && exit_code <= EXIT_BAD_INPUT);
    return view_of(output, output_bytes);
}

/* Tracing these comparisons would slow the fuzzer and teach it nothing of the input. */
#ifdef __clang__
#define UNTRACED __attribute__((no_sanitize("coverage")))
#else
#define UNTRACED
#endif

UNTRACED static void require_utf8_without_controls(struct view text, bool holds_json)
{
    for (size_t at = 0; at < text.size;) {
        uint8_t byte = text.data[at];
        size_t length = byte < 0x80 ? 1 : text_utf8_length(view_of(text.data + at, text.size - at));
        FUZZ_REQUIRE(length > 0);
        FUZZ_REQUIRE(byte >= ' ' || byte == '\n' || (holds_json && byte == '\t'));
        at += length;
    }
}

void tool_require_text(struct view output)
{
    require_utf8_without_controls(output, false);
}

void tool_require_page(struct view output)
{
    require_utf8_without_controls(output, true);
}

void tool_require_json(struct view output)
{
    if (!output.size)
        return;
    require_utf8_without_controls(output, true);
    cJSON *tree = cJSON_ParseWithOpts((const char *)output.data, NULL, true);
    FUZZ_REQUIRE(cJSON_IsObject(tree));
    cJSON_Delete(tree);
}
