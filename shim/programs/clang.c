/* The command line of `clang -cc1`, the step that clang's driver runs once for the host and once
 * for each GPU architecture. Only the steps of a CUDA or HIP compile are ours. */
#include "common/base/file.h"
#include "common/config/config.h"
#include "shim/programs/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* A driver that has only one step runs it in its own process, where no hook sees it begin. When it
 * is asked for each step's statistics, it starts a process instead. They go to a file in memory.
 * The option -fno-integrated-cc1 would change the code, since -cuid hashes the command line. */
static void make_driver_start_its_step(const struct command *command)
{
    bool has_one_step = command_find(command, " --cuda-device-only --cuda-host-only "
                                              "--offload-device-only --offload-host-only ");
    if (!has_one_step || getenv("CC_PRINT_PROC_STAT") ||
        command_find(command, " -v -### -fproc-stat-report "))
        return;
    char path[64];
    int fd = file_move_above_stdio(memfd_create("jitlens-statistics", MFD_CLOEXEC));
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)getpid(), fd);
    if (access(path, W_OK) == 0 && setenv("CC_PRINT_PROC_STAT_FILE", path, 1) == 0)
        setenv("CC_PRINT_PROC_STAT", "1", 1);
}

static bool complete(struct command *command)
{
    if (strcmp(command->argv[1], "-cc1") != 0) {
        make_driver_start_its_step(command);
        return false;
    }
    /* Without a -cuid, private symbols are named after the source's inode. */
    if (command_find(command, " -fgpu-rdc ") && !command_find(command, " -cuid "))
        command_bypass(command, REASON_RANDOM_SYMBOLS);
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
