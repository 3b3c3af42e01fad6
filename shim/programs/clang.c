/* The command line of `clang -cc1`, the step that clang's driver runs once for the host and once
 * for each GPU architecture. Only the steps of a CUDA or HIP compile are ours. */
#include "common/config/config.h"
#include "shim/programs/command.h"

#include <stdlib.h>

static const struct option_row options[] = {
    {" -o ", OPTION_OUTPUT, 0},
    {" -dependency-file ", OPTION_TEXT_OUTPUT, 0},
    {" -fcuda-include-gpubinary -fembed-offload-object ", OPTION_INPUT, 0},
    {" -target-cpu ", OPTION_ARCH, 0},
    {" -main-file-name -MT -MQ -include -imacros -include-pch -D -U -x -split-dwarf-file "
     "-mlink-builtin-bitcode -mlink-bitcode-file ",
     OPTION_VALUED, 0},
    {" -ftime-report -ftime-trace -print-stats ", OPTION_BYPASS, REASON_TIMING_OPTION},
    {" -fmodules -emit-pch ", OPTION_BYPASS, REASON_PRECOMPILED_HEADER},
    {" -E -fsyntax-only ", OPTION_BYPASS, REASON_UNSERVED_MODE},
    {0}};

/* A driver that has only one step runs it in its own process, where no hook sees it begin.
 * CCC_OVERRIDE_OPTIONS adds the option that prevents this; its leading "#" keeps clang from
 * reporting that. */
static void make_driver_start_its_step(const struct command *command)
{
    bool has_one_step = command_find(command, " --cuda-device-only --cuda-host-only "
                                              "--offload-device-only --offload-host-only ");
    bool shows_options = command_find(command, " -v -### -MJ -grecord-command-line "
                                               "-grecord-gcc-switches -frecord-command-line "
                                               "-frecord-gcc-switches -fintegrated-cc1 ");
    if (has_one_step && !shows_options)
        setenv("CCC_OVERRIDE_OPTIONS", "# ^-fno-integrated-cc1", 0);
}

static bool complete(struct command *command)
{
    if (strcmp(command->argv[1], "-cc1") != 0) {
        make_driver_start_its_step(command);
        return false;
    }
    command->is_host_step = !command_find(command, " -fcuda-is-device ");
    const char *language = command_find(command, " -x ");
    return command_find(command, " -fcuda-is-device -fcuda-include-gpubinary ") ||
           (language && command_is_among(language, " cuda hip cuda-cpp-output hip-cpp-output "));
}

const struct compiler clang_compiler = {
    .name = "clang",
    .mark = "-cc1as",
    .served_by = PROGRAMS_CLANG,
    .options = options,
    .source_extensions = " .cu .hip .c .cc .cpp .cxx .C .cuh .h .hpp .cui .hipi .bc .ll ",
    .preprocesses = true,
    .renames_output = true,
    .complete = complete};
