/* `jitlens extract`: writes out the cubins, PTX, and AMD's code objects and SPIR-V of files. */
#include "common/base/array.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/commands/extract/folder.h"
#include "tools/scan/scan_command.h"
#include "tools/targets/targets.h"

#include <errno.h>

/* The kinds that can be written. */
static const enum code_kind kinds[] = {CODE_SASS, CODE_PTX, CODE_AMD_OBJECT, CODE_SPIRV};
static const char *const extensions[ARRAY_COUNT(kinds)] = {"cubin", "ptx", "hsaco", "spv"};

static struct {
    struct scan_command command;
    const char *output;
    struct targets targets;
    unsigned kinds; /* A bit for each of `extensions`. */
    bool force;

    struct extract_folder folder;
    struct buffer stem, path, code;
    uint64_t written[CODE_OTHER], written_bytes, unreadable;
    bool cannot_write;
} extraction = {.command.dependencies = SCAN_DEPENDENCIES_NONE};

static void report_write_error(int error)
{
    scan_command_problem(&extraction.command, buffer_string(&extraction.path), SCAN_NOWHERE,
                         error == EEXIST ? "it exists with other content; --force replaces it"
                                         : strerror(error));
    extraction.cannot_write = error != EEXIST && error != EISDIR && error != EFBIG;
}

/* ARRAY_COUNT(kinds) for a kind that cannot be written. */
static size_t index_of(enum code_kind kind)
{
    size_t index = 0;
    while (index < ARRAY_COUNT(kinds) && kinds[index] != kind)
        index++;
    return index;
}

static void write_code(const struct image_entry *entry, size_t number, const char *extension)
{
    struct arch_text arch =
        entry->amd_target ? image_entry_text(entry) : image_arch_text(CODE_SASS, entry->arch);
    for (char *colon = arch.text; (colon = strchr(colon, ':'));)
        *colon = '_';
    struct buffer *path = &extraction.path;
    buffer_truncate(path, 0);
    buffer_printf(path, "%s/%s.%zu.%s.%s", extraction.output, buffer_string(&extraction.stem),
                  number, arch.text, extension);
    if (!extract_folder_write(buffer_string(path), buffer_view(&extraction.code),
                              extraction.force)) {
        report_write_error(errno);
    } else {
        extraction.written[entry->kind]++;
        extraction.written_bytes += extraction.code.size;
    }
}

/* The folder may lie within what is scanned. */
static bool is_extracted_already(const struct scan_file *file)
{
    const char *dot = strrchr(file->path, '.');
    return file->image_count == 1 && dot &&
           strcmp(dot + 1, image_format_name(file->images->image.format)) == 0 &&
           file->images->image.format != IMAGE_FATBIN &&
           extract_folder_holds(&extraction.folder, file->path);
}

/* Entries are numbered by kind before any filter applies, so the options never change a name. */
static void on_file(const struct scan_file *file)
{
    if (is_extracted_already(file))
        return;
    extract_folder_new_stem(&extraction.folder, file->path, &extraction.stem);
    size_t numbers[CODE_OTHER + 1] = {0};
    for (size_t i = 0; i < file->image_count; i++) {
        const struct scan_image *image = &file->images[i];
        for (size_t j = 0; j < image->image.entry_count && !extraction.cannot_write; j++) {
            const struct image_entry *entry = &image->image.entries[j];
            size_t number = ++numbers[entry->kind], index = index_of(entry->kind);
            if ((extraction.kinds && !(extraction.kinds >> index & 1)) ||
                (extraction.targets.count && !targets_contain(&extraction.targets, entry)))
                continue;
            if (entry->opaque || index == ARRAY_COUNT(kinds))
                extraction.unreadable++;
            else if (scan_command_unpack(&extraction.command, file, image, entry, &extraction.code))
                write_code(entry, number, extensions[index]);
        }
    }
}

static void print_summary(void)
{
    const uint64_t *written = extraction.written;
    bool has_amd = written[CODE_AMD_OBJECT] || written[CODE_SPIRV];
    fputs("Extracted ", stdout);
    if (written[CODE_SASS] || written[CODE_PTX] || !has_amd)
        printf("%s and %s, ", format_count(written[CODE_SASS], "cubin", "cubins").text,
               format_count(written[CODE_PTX], "PTX file", "PTX files").text);
    if (has_amd)
        printf("%s and %s, ",
               format_count(written[CODE_AMD_OBJECT], "code object", "code objects").text,
               format_count(written[CODE_SPIRV], "SPIR-V file", "SPIR-V files").text);
    printf("%s, to ", format_size(extraction.written_bytes).text);
    format_print_text(stdout, extraction.output);
    putchar('\n');
    if (extraction.unreadable)
        printf("Left out %s of LTO-IR, Tile IR, bitcode or an unknown kind\n",
               format_count(extraction.unreadable, "entry", "entries").text);
}

static int run_extract(char **paths)
{
    if (!*paths)
        return error_in_usage("name a file or a folder");
    if (!extraction.output)
        return error_in_usage("name the folder to write to, with -o DIR");
    if (!extract_folder_open(&extraction.folder, extraction.output))
        return error_print("cannot write to %s: %s", extraction.output, strerror(errno));

    extraction.command.file = on_file;
    scan_command_run(&extraction.command, paths);
    print_summary();
    extract_folder_close(&extraction.folder);
    buffer_release(&extraction.stem);
    buffer_release(&extraction.path);
    buffer_release(&extraction.code);
    return extraction.command.problem_count ? EXIT_BAD_INPUT : EXIT_FINE;
}

static const struct command_option options[] = {
    {"--output", "DIR", "The folder, which is made if need be", .letter = 'o',
     .text = &extraction.output},
    {"--arch", "LIST", "Only code built for these, such as sm_90, 80,90 or gfx90a",
     .parse = {targets_parse_list, &extraction.targets}},
    {"--kind", "LIST", "Only code of the kinds",
     .choices = {&extraction.kinds, extensions, ARRAY_COUNT(extensions)}},
    {"--force", NULL, "Replace files that have other content", .flag = &extraction.force},
    SCAN_COMMAND_OPTIONS(extraction.command),
    {0},
};

const struct command extract_command = {
    .name = "extract",
    .synopsis = "[OPTION...] PATH... -o DIR",
    .summary = "Write out the PTX, cubins and AMD code objects of files",
    .examples = "extract --kind ptx libkernels.so -o ptx\n",
    .options = options,
    .run = run_extract,
    .max_operands = ANY_OPERANDS,
};
