#include "shim/nvrtc/keys.h"

#include "common/cache/entry/key.h"
#include "common/compile/nvrtc_variables.h"
#include "shim/engine/engine.h"
#include "shim/nvrtc/folder.h"

#include <stdlib.h>
#include <unistd.h>

static void add_strings(struct key *key, const char *tag, const struct nvrtc_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        key_add_string(key, tag, strings->items[i]);
}

/* Debug information prefers $PWD, where that is another path to the same folder. */
static void add_working_folder(struct key *key, const char *folder)
{
    key_add_string(key, "working folder", folder);
    key_add_string(key, "PWD", getenv("PWD"));
}

static bool digest_all_but_name(const struct nvrtc_keys *keys, const struct nvrtc_library *library,
                                const struct nvrtc_program *program, struct digest *digest)
{
    const struct nvrtc_request *request = &program->request;
    struct key key;
    key_init(&key, "nvrtc 2");
    key_add_string(&key, "compiler", keys->identity->compiler.text);
    key_add_string(&key, "builtins", keys->identity->builtins.text);
    key_add_string(&key, "source", request->source);
    add_strings(&key, "header", &request->headers);
    add_strings(&key, "header name", &request->header_names);
    add_strings(&key, "expression", &request->expressions);
    key_add(&key, "options", buffer_view(&keys->options.spelled));
    if (program->is_opaque) {
        key_add(&key, "creator", digest_view(&program->creator));
        add_strings(&key, "opaque option", &request->options);
    }
    for (const char *const *name = nvrtc_keyed_variables; *name; name++)
        key_add_string(&key, *name, getenv(*name));
    if (keys->options.records_paths)
        add_working_folder(&key, keys->working_folder);
    if (library->resolves_paths)
        key_add_number(&key, "resolves paths", 1);
    return key_finish(&key, digest) && !keys->options.spelled.failed;
}

static bool name_manifest(struct manifest_request *manifest, const struct nvrtc_keys *keys,
                          struct digest rest, const char *name, const char *folder,
                          const char *digest)
{
    size_t dropped = (folder ? strlen(folder) : 0) + (digest ? 1 + strlen(digest) : 0);
    *manifest = (struct manifest_request){.movable_folder = folder,
                                          .working_folder = keys->working_folder,
                                          .mtimes_matter = keys->options.records_mtimes,
                                          .label = name ? name + dropped : NULL};
    struct key key;
    key_init(&key, "nvrtc request 1");
    key_add(&key, "rest", digest_view(&rest));
    key_add_number(&key, "folder length", dropped);
    if (digest)
        key_add_number(&key, "digest length", strlen(digest));
    key_add_string(&key, "name", manifest->label);
    return key_finish(&key, &manifest->key);
}

/* NVRTC 13.1 makes relative paths absolute, so they would seem to lie in the movable folder. */
static bool works_in(const struct nvrtc_keys *keys, const char *folder)
{
    return keys->working_folder && dependency_path_within(keys->working_folder, folder);
}

static void find_movable_parts(struct nvrtc_keys *keys, const struct nvrtc_request *request)
{
    char *folder = nvrtc_folder_if_movable(request);
    if (!folder || works_in(keys, folder)) {
        free(folder);
        return;
    }
    keys->folder = folder;
    keys->digest = nvrtc_digest_if_movable(request);
}

enum reason nvrtc_keys_make(struct nvrtc_keys *keys, struct nvrtc_library *library,
                            const struct nvrtc_program *program)
{
    static const struct nvrtc_strings no_options;
    const struct nvrtc_request *request = &program->request;
    nvrtc_options_read(&keys->options, program->is_opaque ? &no_options : &request->options);
    if (keys->options.bypass)
        return keys->options.bypass;
    keys->identity = library ? nvrtc_library_identify(library) : NULL;
    if (!keys->identity)
        return REASON_UNKNOWN_COMPILER;
    if (keys->options.records_paths || library->resolves_paths) {
        keys->working_folder = getcwd(NULL, 0);
        if (!keys->working_folder)
            return REASON_NO_WORKING_FOLDER;
    }
    if (!keys->options.records_paths && !engine.config.keys_on_whole_name && !program->is_opaque)
        find_movable_parts(keys, request);
    struct digest rest;
    const char *name = request->name;
    bool named =
        digest_all_but_name(keys, library, program, &rest) &&
        name_manifest(&keys->whole_name, keys, rest, name, NULL, NULL) &&
        (!keys->folder || name_manifest(&keys->movable, keys, rest, name, keys->folder, NULL)) &&
        (!keys->digest ||
         name_manifest(&keys->nameless, keys, rest, name, keys->folder, keys->digest));
    return named ? REASON_NONE : REASON_OUT_OF_MEMORY;
}

void nvrtc_keys_release(struct nvrtc_keys *keys)
{
    buffer_release(&keys->options.spelled);
    free(keys->working_folder);
    free(keys->folder);
    free(keys->digest);
}
