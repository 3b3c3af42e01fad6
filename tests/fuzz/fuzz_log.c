/* The input is an event log: it is reported in every format. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/tool.h"
#include "tools/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = tool_input_file(view_of(data, size));
    tool_require_text(tool_run(cmd_report, (const char *[]){"report", path, NULL}));
    tool_require_json(tool_run(cmd_report, (const char *[]){"report", "--json", path, NULL}));
    tool_require_json(tool_run(cmd_report, (const char *[]){"report", "--trace=-", path, NULL}));
    tool_require_text(tool_run(cmd_report, (const char *[]){"report", "--findings", path, NULL}));
    tool_require_page(tool_run(cmd_report, (const char *[]){"report", "--html=-", path, NULL}));
    return 0;
}
