/* Compiles a kernel, and prints the answer of a linked getter that jitlens does not know. */
#include <nvrtc.h>
#include <stdio.h>

nvrtcResult nvrtcGetLaterSize(nvrtcProgram program, size_t *size);

int main(void)
{
    nvrtcProgram program = NULL;
    size_t size = 0;
    if (nvrtcCreateProgram(&program, "__global__ void idle() {}", NULL, 0, NULL, NULL) ||
        nvrtcCompileProgram(program, 0, NULL) || nvrtcGetLaterSize(program, &size))
        return 99;
    printf("%zu\n", size);
    return nvrtcDestroyProgram(&program) == NVRTC_SUCCESS ? 0 : 99;
}
