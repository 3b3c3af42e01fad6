/* The exports of the stand-in libnvidia-ptxjitcompiler. */
#pragma once

#include "tests/fake/toolkit.h"

/* The driver's private way in. Only the first argument follows the real one: it is
 * ENTRY_POINT_COMPILE for a compile. The last two must arrive as ENTRY_POINT_MARK. */
enum {
    ENTRY_POINT_COMPILE = 1,
    ENTRY_POINT_RELEASE = 2,
    ENTRY_POINT_MARK = 0x5eed
};

int __cuda_CallJitEntryPoint(int operation, const struct buffer *ptx, const char *options,
                             struct tool_output *output, long mark, long last_mark);

/* NVIDIA's documented API, whose header is not in every toolkit. */
struct ptx_compiler;

int nvPTXCompilerGetVersion(unsigned *major, unsigned *minor);
int nvPTXCompilerCreate(struct ptx_compiler **compiler, size_t size, const char *ptx);
int nvPTXCompilerDestroy(struct ptx_compiler **compiler);
int nvPTXCompilerCompile(struct ptx_compiler *compiler, int count, const char *const *options);
int nvPTXCompilerGetCompiledProgramSize(struct ptx_compiler *compiler, size_t *size);
int nvPTXCompilerGetCompiledProgram(struct ptx_compiler *compiler, void *cubin);
int nvPTXCompilerGetInfoLogSize(struct ptx_compiler *compiler, size_t *size);
int nvPTXCompilerGetInfoLog(struct ptx_compiler *compiler, char *log);
int nvPTXCompilerGetErrorLogSize(struct ptx_compiler *compiler, size_t *size);
int nvPTXCompilerGetErrorLog(struct ptx_compiler *compiler, char *log);
