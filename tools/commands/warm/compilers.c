#include "tools/commands/warm/compilers.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/compile/cubin_list.h"
#include "common/compile/driver_compiler.h"
#include "common/compile/ptxas.h"
#include "common/image/select.h"
#include "tools/cli/command.h"
#include "tools/targets/gpus.h"

#include <stdlib.h>

static bool try_folder(struct ptx_compiler *compiler, struct view folder, const char *name)
{
    struct buffer path = {0};
    buffer_add(&path, folder);
    buffer_printf(&path, "/%s", name);
    bool found = folder.size && ptxas_identify(compiler, buffer_string(&path));
    buffer_release(&path);
    return found;
}

static bool find_on_path(struct ptx_compiler *compiler, const char *name)
{
    struct view folders = view_of_string(getenv("PATH"));
    for (struct view folder; text_next_field(&folders, ':', &folder);)
        if (try_folder(compiler, folder, name))
            return true;
    return false;
}

static bool find_ptxas(struct ptx_compiler *compiler)
{
    static const char *const roots[] = {"CUDA_HOME", "CUDA_PATH"};
    for (size_t i = 0; i < ARRAY_COUNT(roots); i++)
        if (try_folder(compiler, view_of_string(getenv(roots[i])), "bin/ptxas"))
            return true;
    return find_on_path(compiler, "ptxas") || ptxas_identify(compiler, "/usr/local/cuda/bin/ptxas");
}

static bool find_drivers(struct ptx_compiler *compiler)
{
    struct gpus gpus;
    gpus_find_driver(&gpus);
    bool found = gpus.driver_version &&
                 driver_compiler_find(compiler, gpus.driver_function, gpus.driver_version);
    gpus_release(&gpus);
    return found;
}

static int identify(struct ptx_compiler *compiler, const char *path)
{
    bool found =
        (!strchr(path, '/') && find_on_path(compiler, path)) || ptxas_identify(compiler, path);
    return found ? EXIT_FINE : error_print("%s is no ptxas that runs here", path);
}

int compilers_find(struct compilers *compilers, const char *forced, const char *configured)
{
    *compilers = (struct compilers){0};
    if (forced)
        return identify(&compilers->usual, forced);
    if (find_drivers(&compilers->usual)) {
        ptx_compiler_load(&compilers->usual); /* Once, for all workers. */
        return configured ? identify(&compilers->newer, configured) : EXIT_FINE;
    }
    if (configured)
        return identify(&compilers->usual, configured);
    find_ptxas(&compilers->usual);
    return EXIT_FINE;
}

void compilers_release(struct compilers *compilers)
{
    ptx_compiler_release(&compilers->usual);
    ptx_compiler_release(&compilers->newer);
}

const struct ptx_compiler *compilers_choose(const struct compilers *compilers,
                                            const struct image_entry *entry)
{
    if (!select_isa_is_too_new(entry, compilers->usual.cuda_version))
        return &compilers->usual;
    unsigned newer = compilers->newer.cuda_version;
    bool helps = cubin_is_loadable(newer, compilers->usual.cuda_version) &&
                 !select_isa_is_too_new(entry, newer);
    return helps ? &compilers->newer : NULL;
}
