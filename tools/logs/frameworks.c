#include "tools/logs/frameworks.h"

#include "common/base/array.h"

#include <fnmatch.h>

static const char FRONT_END[] = "front end and autotuning";
static const char HOST_BUILD[] = "host compiles and links";

const struct framework_facts frameworks[FRAMEWORK_COUNT] = {
    [FRAMEWORK_TRITON] = {"Triton", "triton/__init__.py", "TRITON_CACHE_DIR", "triton",
                          .unseen = FRONT_END},
    [FRAMEWORK_INDUCTOR] = {"torch.compile", "torch/__init__.py", "TORCHINDUCTOR_CACHE_DIR",
                            "inductor", .unseen = "tracing, code generation and autotuning",
                            .drives_previous = true},
    [FRAMEWORK_XLA] = {"XLA", .unseen = FRONT_END},
    [FRAMEWORK_JAX] =
        {"JAX", "jaxlib/__init__.py", "JAX_COMPILATION_CACHE_DIR", "jax", .unseen = FRONT_END,
         .caveat = "Without a snapshot, also set JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0.",
         .drives_previous = true},
    [FRAMEWORK_TORCH_EXTENSION] = {"cpp_extension", "torch/__init__.py", "TORCH_EXTENSIONS_DIR",
                                   "torch_extensions", .unseen = HOST_BUILD},
    [FRAMEWORK_FLASHINFER] = {"FlashInfer", "flashinfer/__init__.py", "FLASHINFER_WORKSPACE_BASE",
                              "flashinfer", .unseen = HOST_BUILD},
    [FRAMEWORK_DEEP_GEMM] = {"DeepGEMM", "deep_gemm/__init__.py", "DG_JIT_CACHE_DIR", "deep_gemm",
                             .unseen = "code generation"},
    [FRAMEWORK_TILELANG] = {"TileLang", "tilelang/__init__.py", "TILELANG_CACHE_DIR", "tilelang",
                            .unseen = FRONT_END},
    [FRAMEWORK_NUMBA] = {"Numba", "numba/__init__.py", "NUMBA_CACHE_DIR", "numba",
                         .unseen = "front end",
                         .caveat = "Numba keeps only the kernels that have cache=True."},
    [FRAMEWORK_WARP] = {"Warp", "warp/__init__.py", "WARP_CACHE_PATH", "warp",
                        .unseen = "built-in compiler", .hides_compiler = true},
    [FRAMEWORK_CUTE_DSL] = {"CuTe DSL", NULL, "CUTE_DSL_CACHE_DIR", .unseen = "built-in compiler",
                            .hides_compiler = true},
};

struct sign {
    const char *part; /* Of a path. */
    enum framework framework;
};

static const struct sign library_signs[] = {
    {"/cuda_utils.", FRAMEWORK_TRITON}, /* Its launcher, which it builds into its cache. */
    {"/xla_cuda_plugin.so", FRAMEWORK_JAX},
    {"/jaxlib/", FRAMEWORK_JAX},
    {"/deep_gemm/", FRAMEWORK_DEEP_GEMM},
    {"/tilelang/", FRAMEWORK_TILELANG},
    {"/numba/", FRAMEWORK_NUMBA},
    {"/warp.so", FRAMEWORK_WARP},
    {"/nvidia_cutlass_dsl/", FRAMEWORK_CUTE_DSL},
};

/* In the name of a compile's source, or of the file that was loaded. */
static const struct sign work_signs[] = {
    {"/torchinductor_", FRAMEWORK_INDUCTOR},
    {"/tempfile-", FRAMEWORK_XLA},
    {"/torch_extensions/", FRAMEWORK_TORCH_EXTENSION},
    {"/.cache/flashinfer/", FRAMEWORK_FLASHINFER},
    {"/.deep_gemm/", FRAMEWORK_DEEP_GEMM},
    {"/.tilelang/", FRAMEWORK_TILELANG},
    {"<cudapy-", FRAMEWORK_NUMBA},
};

static enum framework find_sign(const char *path, const struct sign *signs, size_t count)
{
    for (size_t i = 0; path && i < count; i++)
        if (strstr(path, signs[i].part))
            return signs[i].framework;
    return FRAMEWORK_NONE;
}

enum framework framework_of_library(const char *path)
{
    return find_sign(path, library_signs, ARRAY_COUNT(library_signs));
}

static bool has_option(const struct event *event, const char *pattern)
{
    JSON_FOR_EACH (option, event->record, LOG_FIELD(options))
        if (fnmatch(pattern, name_or(option->valuestring, ""), 0) == 0)
            return true;
    return false;
}

static enum framework framework_of_command(const struct event *event)
{
    if (fnmatch("*/tmp*.ptx", name_or(event->name, ""), 0) == 0 &&
        has_option(event, "--gpu-name=*"))
        return FRAMEWORK_TRITON;
    if (has_option(event, "-I*/tilelang/*"))
        return FRAMEWORK_TILELANG;
    /* FlashInfer compiles some sources where they were installed. */
    return has_option(event, "-isystem */flashinfer/data/*") ? FRAMEWORK_FLASHINFER
                                                             : FRAMEWORK_NONE;
}

enum framework framework_of_work(const struct event *event)
{
    const char *kernel = event->first_kernel;
    if (kernel && kernel[0] == 't' && fnmatch("triton_???_fused*", kernel, 0) == 0)
        return FRAMEWORK_INDUCTOR;
    enum framework framework =
        find_sign(name_or(event->file, event->name), work_signs, ARRAY_COUNT(work_signs));
    return framework || !event->is_program ? framework : framework_of_command(event);
}
