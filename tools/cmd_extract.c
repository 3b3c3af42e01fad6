#include "common/base/array.h"
#include "tools/commands.h"
#include "tools/extract/folder.h"
#include "tools/format.h"
#include "tools/options.h"
#include "tools/report/choices.h"
#include "tools/scan_command.h"
#include "tools/targets.h"

#include <errno.h>
#include <inttypes.h>

static const char *const extensions[] = {[CODE_SASS] = "cubin", [CODE_PTX] = "ptx"};

struct extraction {
    struct scan_command command;
    const char *output;
    struct targets targets;
    unsigned kinds; /* A bit for each of `extensions`. */
    bool force;

    struct extract_folder folder;
    struct buffer stem, name, code;
    uint64_t written[ARRAY_COUNT(extensions)], written_bytes, unreadable;
    bool cannot_write;
};

static int take_option(void *context, char ***next)
{
    struct extraction *extraction = context;
    const char *value;
    if (options_take_flag(next, "--force", &extraction->force) ||
        options_take_value(next, "-o", &extraction->output) ||
        options_take_value(next, "--output", &extraction->output))
        return EXIT_FINE;
    if (options_take_value(next, "--arch", &value))
        return targets_add_list(&extraction->targets, value);
    if (options_take_value(next, "--kind", &value))
        return choices_parse("--kind", value, extensions, ARRAY_COUNT(extensions),
                             &extraction->kinds);
    return command_usage_error("extract", "unknown option '%s'", **next);
}

static void report_write_error(struct extraction *extraction, int error)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", extraction->output, buffer_string(&extraction->name));
    scan_command_problem(&extraction->command, buffer_string(&path), SCAN_NOWHERE,
                         error == EEXIST ? "it exists with other content; --force replaces it"
                                         : strerror(error));
    buffer_release(&path);
    extraction->cannot_write = error != EEXIST && error != EISDIR && error != EFBIG;
}

static void write_code(struct extraction *extraction, const struct image_entry *entry,
                       size_t number)
{
    struct buffer *name = &extraction->name;
    buffer_truncate(name, 0);
    buffer_printf(name, "%s.%zu.%s.%s", buffer_string(&extraction->stem), number,
                  image_arch_text(CODE_SASS, entry->arch).text, extensions[entry->kind]);
    if (name->failed || extraction->stem.failed) {
        report_write_error(extraction, ENOMEM);
    } else if (!extract_folder_write(&extraction->folder, buffer_string(name),
                                     buffer_view(&extraction->code), extraction->force)) {
        report_write_error(extraction, errno);
    } else {
        extraction->written[entry->kind]++;
        extraction->written_bytes += extraction->code.size;
    }
}

/* The folder may lie within what is scanned. */
static bool is_extracted_already(const struct extraction *extraction, const struct scan_file *file)
{
    const char *dot = strrchr(file->path, '.');
    return file->image_count == 1 && dot &&
           strcmp(dot + 1, image_format_name(file->images->image.format)) == 0 &&
           file->images->image.format != IMAGE_FATBIN &&
           extract_folder_holds(&extraction->folder, file->path);
}

/* Cubins and PTX are numbered apart, and before any filter, so that a name always means one entry.
 */
static void on_file(void *context, const struct scan_file *file)
{
    struct extraction *extraction = context;
    if (is_extracted_already(extraction, file))
        return;
    extract_folder_new_stem(&extraction->folder, file->path, &extraction->stem);
    size_t numbers[CODE_OTHER + 1] = {0};
    for (size_t i = 0; i < file->image_count; i++) {
        const struct scan_image *image = &file->images[i];
        for (size_t j = 0; j < image->image.entry_count && !extraction->cannot_write; j++) {
            const struct image_entry *entry = &image->image.entries[j];
            size_t number = ++numbers[entry->kind];
            if ((extraction->kinds && !(extraction->kinds >> entry->kind & 1)) ||
                (extraction->targets.count &&
                 !targets_contain(&extraction->targets, entry->arch.sm)))
                continue;
            if (entry->opaque || entry->kind >= ARRAY_COUNT(extensions))
                extraction->unreadable++;
            else if (scan_command_unpack(&extraction->command, file, image, entry,
                                         &extraction->code))
                write_code(extraction, entry, number);
        }
    }
}

static void print_summary(const struct extraction *extraction)
{
    uint64_t cubins = extraction->written[CODE_SASS], ptx = extraction->written[CODE_PTX];
    printf("Extracted %" PRIu64 " %s and %" PRIu64 " PTX %s, %s, to ", cubins,
           cubins == 1 ? "cubin" : "cubins", ptx, ptx == 1 ? "file" : "files",
           format_size(extraction->written_bytes).text);
    format_print_text(stdout, extraction->output);
    putchar('\n');
    if (extraction->unreadable)
        printf("Left out %" PRIu64 " %s of LTO-IR or of an unknown kind\n", extraction->unreadable,
               extraction->unreadable == 1 ? "entry" : "entries");
}

int cmd_extract(int argc, char **argv)
{
    (void)argc;
    struct extraction extraction = {.command = {.context = &extraction,
                                                .file = on_file,
                                                .dependencies = SCAN_DEPENDENCIES_NONE}};
    if (scan_command_parse(&extraction.command, argv, take_option) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (!extraction.output || !*extraction.output)
        return command_usage_error("extract", "name the folder to write to, with -o DIR");
    if (!extract_folder_open(&extraction.folder, extraction.output))
        return command_error("cannot write to %s: %s", extraction.output, strerror(errno));

    scan_command_run(&extraction.command);
    print_summary(&extraction);
    extract_folder_close(&extraction.folder);
    buffer_release(&extraction.stem);
    buffer_release(&extraction.name);
    buffer_release(&extraction.code);
    return extraction.command.problem_count ? EXIT_BAD_INPUT : EXIT_FINE;
}
