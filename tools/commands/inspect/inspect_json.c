#include "tools/commands/inspect/inspect_json.h"

#include "common/base/text.h"
#include "common/cuda/cuda_version.h"
#include "tools/commands/inspect/kernels.h"
#include "tools/files/package.h"
#include "tools/scan/prediction.h"
#include "tools/symbols/demangle.h"

#include <stdio.h>

static void add_version(struct record *out, const char *name, unsigned major, unsigned minor)
{
    char text[24];
    snprintf(text, sizeof(text), "%u.%u", major, minor);
    record_string(out, name, text);
}

void inspect_json_begin(struct inspect_json *json)
{
    struct record *out = &json->out;
    unsigned driver = json->targets->driver_version;
    *out = json_output_begin(NULL);
    record_begin_array(out, "targets");
    for (size_t i = 0; i < json->targets->count; i++)
        record_string(out, NULL, targets_name(json->targets, i).text);
    record_end_array(out);
    if (driver)
        record_string(out, "driver", cuda_version_text(driver).text);
    record_begin_array(out, "files");
}

static void add_kernels(struct inspect_json *json, const struct scan_file *file,
                        const struct scan_image *image, const struct image_entry *entry)
{
    struct record *out = &json->out;
    struct buffer names = {0}, readable = {0};
    kernels_of_entry(json->command, file, image, entry, &names);
    record_begin_array(out, "kernels");
    for (struct view rest = buffer_view(&names), name; text_next_field(&rest, 0, &name);) {
        record_begin_object(out, NULL);
        record_text(out, "name", name);
        buffer_truncate(&readable, 0);
        if (demangle((const char *)name.data, &readable))
            record_text(out, "demangled", buffer_view(&readable));
        record_end_object(out);
        json_output_flush(out, stdout);
    }
    record_end_array(out);
    buffer_release(&names);
    buffer_release(&readable);
}

static void add_entries(struct inspect_json *json, const struct scan_file *file,
                        const struct scan_image *image)
{
    struct record *out = &json->out;
    record_begin_array(out, "entries");
    for (size_t i = 0; i < image->image.entry_count; i++) {
        const struct image_entry *entry = &image->image.entries[i];
        record_begin_object(out, NULL);
        record_string(out, "kind", image_kind_name(entry->kind));
        record_string(out, "arch", image_entry_text(entry).text);
        record_number(out, "bytes", entry->size_bytes);
        record_number(out, "stored_bytes", image_stored_bytes(entry));
        if (entry->kind == CODE_PTX)
            add_version(out, "isa", entry->isa_major, entry->isa_minor);
        if (entry->name.size)
            record_text(out, "name", entry->name);
        if (json->with_kernels)
            add_kernels(json, file, image, entry);
        record_end_object(out);
    }
    record_end_array(out);
}

static void add_verdict(struct record *out, const struct scan_image *image,
                        struct judgement judgement)
{
    json_output_nullable(out, "verdict",
                         judgement.is_foreign ? NULL : verdict_name(judgement.selection.verdict));
    if (judgement.selection.entry && judgement.decisive == &image->image)
        record_number(out, "chosen", (uint64_t)(judgement.selection.entry - image->image.entries));
    else
        record_null(out, "chosen");
}

static void add_verdicts(struct record *out, const struct targets *targets,
                         const struct judge *judges, const struct scan_image *image)
{
    add_verdict(out, image, targets->count ? judge_image(judges, image) : (struct judgement){0});
    record_begin_object(out, "targets");
    for (size_t i = 0; i < targets->count; i++) {
        record_begin_object(out, targets_name(targets, i).text);
        add_verdict(out, image, judge_image(&judges[i], image));
        record_end_object(out);
    }
    record_end_object(out);
}

static void add_place(struct record *out, const struct scan_image *image)
{
    static const char *const roles[] = {[SCAN_EMPTY] = "vacant",
                                        [SCAN_LINKED] = "linked",
                                        [SCAN_LINK_INPUT] = "link_input",
                                        [SCAN_LINKER_ONLY] = "linker_only"};
    record_string(out, "format", image_format_name(image->image.format));
    record_number(out, "offset", image->offset);
    if (image->address != SCAN_NOWHERE)
        record_number(out, "address", image->address);
    if (image->member.size)
        record_text(out, "member", image->member);
    if (image->role != SCAN_STANDALONE)
        record_string(out, "role", roles[image->role]);
}

static void add_counts(struct record *out, const struct targets *targets,
                       const struct inventory_file *summary)
{
    record_begin_object(out, "targets");
    for (size_t i = 0; i < targets->count; i++) {
        record_begin_object(out, targets_name(targets, i).text);
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            record_number(out, verdict_name(verdict), summary->results[i].images[verdict]);
        record_end_object(out);
    }
    record_end_object(out);
}

static void add_package(struct record *out, struct package package)
{
    if (!package.name)
        return;
    record_begin_object(out, "package");
    record_string(out, "name", package.name);
    record_string(out, "version", package.version);
    record_string(out, "title", package.title);
    record_end_object(out);
}

void inspect_json_file(struct inspect_json *json, const struct scan_file *file,
                       const struct inventory_file *summary)
{
    struct record *out = &json->out;
    struct judge judges[TARGETS_MAX];
    for (size_t i = 0; i < json->targets->count; i++)
        judge_init(&judges[i], file, targets_get(json->targets, i));
    record_begin_object(out, NULL);
    record_string(out, "path", file->path);
    add_package(out, package_of_file(file->path));
    add_counts(out, json->targets, summary);
    record_begin_array(out, "images");
    for (size_t i = 0; i < file->image_count; i++) {
        record_begin_object(out, NULL);
        add_place(out, &file->images[i]);
        add_verdicts(out, json->targets, judges, &file->images[i]);
        add_entries(json, file, &file->images[i]);
        record_end_object(out);
        json_output_flush(out, stdout);
    }
    record_end_array(out);
    record_end_object(out);
}

void inspect_json_problem(struct inspect_json *json, const char *path, uint64_t offset,
                          const char *cause)
{
    record_begin_object(&json->problems, NULL);
    record_string(&json->problems, "path", path);
    if (offset != SCAN_NOWHERE)
        record_number(&json->problems, "offset", offset);
    record_string(&json->problems, "cause", cause);
    record_end_object(&json->problems);
}

void inspect_json_missing(struct inspect_json *json, const char *path, const char *library)
{
    record_begin_object(&json->missing, NULL);
    record_string(&json->missing, "path", path);
    record_string(&json->missing, "needs", library);
    record_end_object(&json->missing);
}

/* Releases *elements. */
static void add_list(struct record *out, const char *name, struct record *elements)
{
    record_begin_array(out, name);
    buffer_add(&out->text, buffer_view(&elements->text));
    record_end_array(out);

    record_release(elements);
}

void inspect_json_end(struct inspect_json *json)
{
    record_end_array(&json->out);
    add_list(&json->out, "problems", &json->problems);
    add_list(&json->out, "missing", &json->missing);
    json_output_end(&json->out);
}
