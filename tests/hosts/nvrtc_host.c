/* nvrtc_host linked|dlsym SOURCE [OPTION...]: compiles, and prints the result, log and PTX. */
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef __typeof__(nvrtcCompileProgram) compile_function;

static compile_function *find_compile(const char *route)
{
    if (strcmp(route, "linked") == 0)
        return nvrtcCompileProgram;
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    char name[32];
    snprintf(name, sizeof(name), "libnvrtc.so.%d", major);
    return dlsym(dlopen(name, RTLD_NOW), "nvrtcCompileProgram");
}

static void print_output(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                         nvrtcResult (*get)(nvrtcProgram, char *))
{
    size_t size = 0;
    get_size(program, &size);
    char *text = calloc(size + 1, 1);
    if (text && get(program, text) == NVRTC_SUCCESS)
        puts(text);
    free(text);
}

int main(int argc, const char **argv)
{
    nvrtcProgram program = NULL;
    if (argc < 3 || nvrtcCreateProgram(&program, argv[2], "program.cu", 0, NULL, NULL))
        return 99;
    printf("result %d\n", find_compile(argv[1])(program, argc - 3, argv + 3));
    print_output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    print_output(program, nvrtcGetPTXSize, nvrtcGetPTX);
    return nvrtcDestroyProgram(&program) == NVRTC_SUCCESS ? 0 : 99;
}
