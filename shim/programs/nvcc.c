/* The command line of nvcc. Options that come from a file or a variable are not read here: what
 * they make the compile read, write or run shows in its accesses. */
#include "common/base/array.h"
#include "common/config/config.h"
#include "shim/programs/command.h"

#include <stdio.h>
#include <stdlib.h>

static const struct option_row options[] = {
    {" -o --output-file ", OPTION_OUTPUT, 0},
    {" -MF --dependency-output ", OPTION_TEXT_OUTPUT, 0},
    {" -arch --gpu-architecture -gencode --generate-code ", OPTION_ARCH, 0},
    {" -x --x -code --gpu-code -ccbin --compiler-bindir -I --include-path -isystem "
     "--system-include "
     "-include --pre-include -D --define-macro -U --undefine-macro -MT --dependency-target-name "
     "-Xcompiler --compiler-options -Xptxas --ptxas-options -Xcudafe -Xcicc -Xfatbin "
     "-Xlinker --linker-options -Xnvlink --nvlink-options -Xarchive --archive-options "
     "-optf --options-file ",
     OPTION_VALUED, 0},
    {" -keep --keep -save-temps --save-temps -keep-dir --keep-dir -objtemp --objdir-as-tempdir "
     "-clean --clean-targets -odir --output-directory ",
     OPTION_BYPASS, REASON_WRITES_FILES},
    {" -time --time -fdevice-time-trace --fdevice-time-trace ", OPTION_BYPASS,
     REASON_TIMING_OPTION},
    {" -v --verbose -dryrun --dryrun -E --preprocess -M --generate-dependencies -MM "
     "--generate-nonsystem-dependencies -cuda --cuda -dlink --device-link -lib --lib -run --run "
     "-ltoir --ltoir -optix-ir --optix-ir ",
     OPTION_BYPASS, REASON_UNSERVED_MODE},
    {0}};

/* -dc and -dw mean -c unless another phase is named. */
static const struct phase {
    const char *names;
    const char *extension; /* Of the output's default name. */
} phases[] = {{" -cubin --cubin ", ".cubin"},
              {" -ptx --ptx ", ".ptx"},
              {" -fatbin --fatbin ", ".fatbin"},
              {" -c --compile -dw --device-w -dc --device-c ", ".o"}};

/* NULL for a link. If several phases compete, nvcc fails. */
static const struct phase *find_phase(const struct command *command)
{
    for (const struct phase *phase = phases; phase < phases + ARRAY_COUNT(phases); phase++)
        if (command_find(command, phase->names))
            return phase;
    return NULL;
}

/* NULL when memory runs out. */
static char *with_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(basename(path), '.');
    char *named;
    int stem_length = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return asprintf(&named, "%.*s%s", stem_length, path, extension) < 0 ? NULL : named;
}

static void add_default_names(struct command *command, const struct phase *phase)
{
    if (!command_file_in(command, OPTION_OUTPUT)) {
        const char *path = with_extension(basename(command->source), phase->extension);
        command_add_file(command, (struct command_file){OPTION_OUTPUT, path, "the output"});
    }
    const struct command_file *output = command_file_in(command, OPTION_OUTPUT);
    bool lists_dependencies =
        command_find(command, " -MD --generate-dependencies-with-compile -MMD "
                              "--generate-nonsystem-dependencies-with-compile ");
    if (output && lists_dependencies && !command_file_in(command, OPTION_TEXT_OUTPUT)) {
        const char *path = with_extension(output->path, ".d");
        command_add_file(command, (struct command_file){OPTION_TEXT_OUTPUT, path, "the output"});
    }
}

static bool complete(struct command *command)
{
    const struct phase *phase = find_phase(command);
    if (!phase) {
        /* A link has many inputs, but that is not why it is left alone. */
        if (!command->bypass || command->bypass == REASON_SEVERAL_SOURCES)
            command->bypass = REASON_UNSERVED_MODE;
        return true;
    }
    command->makes_object = strcmp(phase->extension, ".o") == 0;
    command->makes_module_id = true;
    add_default_names(command, phase);
    return true;
}

const struct compiler nvcc_compiler = {
    .name = "nvcc",
    .mark = "Cuda compiler driver",
    .served_by = PROGRAMS_NVCC,
    .options = options,
    .source_extensions =
        " .cu .cuh .h .hpp .inl .c .cc .cpp .cxx .hip .ii .ptx .cubin .fatbin .o .a ",
    .preprocesses = true,
    .is_driver = true,
    .complete = complete};
