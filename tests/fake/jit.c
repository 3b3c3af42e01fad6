/* The driver's own JIT and its cache. */
#include "tests/fake/driver.h"

#include "common/base/file.h"
#include "tests/fake/compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t fnv1a(struct view bytes)
{
    uint64_t hash = 14695981039346656037U;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * 1099511628211U;
    return hash;
}

/* Leaves *path empty when the cache is off. */
static void find_cache_file(struct view key, struct buffer *path)
{
    const char *folder = getenv("CUDA_CACHE_PATH");
    const char *home = getenv("HOME");
    if (fake_setting("CUDA_CACHE_DISABLE", 0) || (!folder && !home))
        return;
    char digits[17];
    snprintf(digits, sizeof(digits), "%016llx", (unsigned long long)fnv1a(key));
    buffer_printf(path, "%s%s/%c/%c", folder ? folder : home, folder ? "" : "/.nv/ComputeCache",
                  digits[0], digits[1]);
    file_make_folders(buffer_string(path));
    buffer_printf(path, "/%s", digits + 2);
}

static struct buffer encode(struct view key, struct view cubin)
{
    struct buffer file = {0};
    buffer_add_u32(&file, 0x41);
    buffer_add_u64(&file, key.size);
    buffer_add_u64(&file, cubin.size);
    buffer_add_u64(&file, fnv1a(cubin));
    buffer_add(&file, key);
    buffer_add(&file, cubin);
    return file;
}

static bool read_from_cache(const char *path, struct view key, struct buffer *cubin)
{
    struct buffer file = {0};
    struct cursor in = {.failed = !fake_read_file(path, &file)};
    in.rest = buffer_view(&file);
    cursor_take(&in, 28 + key.size);
    struct buffer expected = encode(key, in.rest);
    bool is_intact =
        !in.failed && expected.data && view_equal(buffer_view(&file), buffer_view(&expected));
    if (is_intact)
        buffer_add(cubin, in.rest);
    buffer_release(&expected);
    buffer_release(&file);
    return is_intact;
}

static void keep_in_cache(const char *path, struct view key, struct view cubin)
{
    struct buffer draft = {0};
    struct buffer file = encode(key, cubin);
    buffer_printf(&draft, "%s.%d", path, gettid());
    if (fake_write_file(buffer_string(&draft), O_TRUNC, buffer_view(&file)))
        rename(buffer_string(&draft), path);
    buffer_release(&file);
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

CUresult jit_compile(const struct code_input *input, struct tool_output *output)
{
    struct quiet quiet = quiet_begin();
    struct view key = buffer_view(&input->cache_key);
    struct buffer path = {0};
    find_cache_file(key, &path);
    CUresult result = CUDA_SUCCESS;
    if (!read_from_cache(buffer_string(&path), key, &output->cubin)) {
        result = call_compiler(&input->payload, buffer_string(&input->flags), output);
        if (result == CUDA_SUCCESS && path.size)
            keep_in_cache(buffer_string(&path), key, buffer_view(&output->cubin));
    }
    buffer_release(&path);
    quiet_end(quiet);
    return result;
}
