/* The driver's own JIT and its cache. */
#include "tests/fake/driver.h"

#include "common/base/file.h"
#include "tests/fake/compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Leaves *path empty when the cache is off. */
static void find_cache_file(const struct buffer *ptx, const char *flags, struct buffer *path)
{
    const char *folder = getenv("CUDA_CACHE_PATH");
    const char *home = getenv("HOME");
    if (fake_setting("CUDA_CACHE_DISABLE", 0) || (!folder && !home))
        return;
    buffer_printf(path, "%s%s", folder ? folder : home, folder ? "" : "/.nv/ComputeCache");
    file_make_folders(buffer_string(path));
    buffer_printf(path, "/%s-%s", digest_to_text(digest_of(buffer_view(ptx))).text,
                  digest_to_text(digest_of(view_of_string(flags))).text);
}

static void keep_in_cache(const char *path, struct view cubin)
{
    struct buffer draft = {0};
    buffer_printf(&draft, "%s.%d", path, gettid());
    if (fake_write_file(buffer_string(&draft), O_TRUNC, cubin))
        rename(buffer_string(&draft), path);
    buffer_release(&draft);
}

static CUresult call_compiler(const struct buffer *ptx, const char *flags,
                              struct tool_output *output)
{
    void *library = dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW);
    __typeof__(&__cuda_CallJitEntryPoint) call =
        library ? dlsym(library, "__cuda_CallJitEntryPoint") : NULL;
    if (!call)
        return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    int failed = call(ENTRY_POINT_COMPILE, ptx, flags, output, ENTRY_POINT_MARK, ENTRY_POINT_MARK);
    call(ENTRY_POINT_RELEASE, NULL, NULL, NULL, ENTRY_POINT_MARK, ENTRY_POINT_MARK);
    return failed ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

CUresult jit_compile(const struct buffer *ptx, const char *flags, struct tool_output *output)
{
    struct quiet quiet = quiet_begin();
    struct buffer path = {0};
    find_cache_file(ptx, flags, &path);
    CUresult result = CUDA_SUCCESS;
    if (!fake_read_file(buffer_string(&path), &output->cubin)) {
        result = call_compiler(ptx, flags, output);
        if (result == CUDA_SUCCESS && path.size)
            keep_in_cache(buffer_string(&path), buffer_view(&output->cubin));
    }
    buffer_release(&path);
    quiet_end(quiet);
    return result;
}
