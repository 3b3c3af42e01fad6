/* The command lines of NVIDIA's programs that do one step of a compile. cicc turns preprocessed
 * source into PTX, and ptxas turns PTX into a cubin. nvlink and tileiras are only recorded. */
#include "common/config/config.h"
#include "shim/programs/command.h"

static const struct option_row cicc_options[] = {
    {" -o -olto ", OPTION_OUTPUT, 0},
    {" --gen_c_file_name --stub_file_name --gen_device_file_name ", OPTION_TEXT_OUTPUT, 0},
    {" --module_id_file_name ", OPTION_INPUT, 0},
    {" --include_file_name ", OPTION_MENTIONED, 0},
    {" -arch ", OPTION_ARCH, 0},
    {" --orig_src_file_name ", OPTION_SOURCE_NAME, 0},
    {" --orig_src_path_name ", OPTION_VALUED, 0},
    {0}};

/* The module ID makes a file's private symbols unique. The first step of a compile invents it. */
static bool complete_cicc(struct command *command)
{
    for (size_t i = 0; i < command->file_count; i++) {
        struct command_file *file = &command->files[i];
        if (file->role == OPTION_INPUT && file->path != command->source &&
            command_find(command, " --gen_module_id_file ")) {
            file->role = OPTION_OUTPUT;
            command->makes_module_id = true;
        }
    }
    return true;
}

const struct compiler cicc_compiler = {.name = "cicc",
                                       .mark = "Output file was not specified (See -o option)",
                                       .served_by = PROGRAMS_CICC,
                                       .options = cicc_options,
                                       .source_extensions = " .ii .i ",
                                       .complete = complete_cicc};

static const struct option_row ptxas_options[] = {
    {" -o --output-file ", OPTION_OUTPUT, 0},
    {" -arch --gpu-name ", OPTION_ARCH, 0},
    {" -O --opt-level -m --machine -e --entry -maxrregcount --maxrregcount -maxntid --maxntid "
     "-minnctapersm --minnctapersm -dlcm --def-load-cache -dscm --def-store-cache -flcm "
     "--force-load-cache -fscm --force-store-cache -fmad --fmad -split-compile --split-compile "
     "-regUsageLevel --register-usage-level -Ofc --Ofast-compile -pic --position-independent-code "
     "-allow-expensive-optimizations --allow-expensive-optimizations -optf --options-file "
     "-func-maxrregcount --device-function-maxrregcount -sanitize --sanitize --apply-controls ",
     OPTION_VALUED, 0},
    {0}};

static bool complete_ptxas(struct command *command)
{
    if (!command_file_in(command, OPTION_OUTPUT))
        command_add_file(command, (struct command_file){OPTION_OUTPUT, "elf.o", "the output"});
    return true;
}

const struct compiler ptxas_compiler = {.name = "ptxas",
                                        .mark = "Specify 64-bit host architecture",
                                        .served_by = PROGRAMS_PTXAS,
                                        .options = ptxas_options,
                                        .only_assembles = true,
                                        .complete = complete_ptxas};

static const struct option_row recorded_options[] = {
    {" -o --output-file ", OPTION_OUTPUT, 0},
    {" -arch --arch --gpu-name ", OPTION_ARCH, 0},
    {" -L -m -cpu-arch --cpu-arch --register-link-binaries --host-ccbin --opt-level ",
     OPTION_VALUED, 0},
    {0}};

const struct compiler nvlink_compiler = {"nvlink", "Cuda linker", .options = recorded_options};
const struct compiler tileiras_compiler = {"tileiras", "Cuda Tile IR optimizing assembler",
                                           .options = recorded_options};
