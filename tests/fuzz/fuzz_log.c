/* The input is an event log: it is reported in every format. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/tool.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = tool_input_file(view_of(data, size));
    tool_require_text(tool_report(&text_renderer, path));
    tool_require_json(tool_report(&json_renderer, path));
    tool_require_json(tool_report(&perfetto_renderer, path));
    tool_require_text(tool_report(&findings_renderer, path));
    tool_require_page(tool_report(&html_renderer, path));
    return 0;
}
