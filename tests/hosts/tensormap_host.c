/* Usage: tensormap_host linked|dlsym|proc MAP_OFFSET DATA_OFFSET BOX_ROWS HABIT
 * Encodes a tensor map, copies it into a workspace and uses it. Prints the driver's answers, and
 * the files in which two of its functions seem to lie. HABIT is one of:
 *   plain
 *   no_context    makes no context current
 *   patch         changes bit 85 of the map, as CUTLASS and Triton do
 *   early_launch  launches ahead of the first map, where jitlens does not look */
#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *route;

static void *find(const char *symbol, const char *plain_name)
{
    void *function = NULL;
    if (strcmp(route, "dlsym") == 0)
        return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), symbol);
    cuGetProcAddress(plain_name, &function, 12000, 0, NULL);
    return function;
}

#define QUOTED(name) #name
#define CALL(name, ...)                               \
    (strcmp(route, "linked") == 0 ? name(__VA_ARGS__) \
                                  : ((__typeof__(name) *)find(QUOTED(name), #name))(__VA_ARGS__))

static const char *file_of(const void *function)
{
    Dl_info info = {0};
    return dladdr(function, &info) ? strrchr(info.dli_fname, '/') + 1 : "none";
}

static CUresult launch(CUdeviceptr workspace, CUdeviceptr data)
{
    static char kernel[] = "_Z4gemmPKvPi";
    void *arguments[] = {&workspace, &data};
    return CALL(cuLaunchKernel, (CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    route = argv[1];
    void *volatile real_launch = (void *)cuLaunchKernel;
    CUdeviceptr workspace = 0;
    CUdeviceptr data = 0;
    const char *habit = argv[5];
    CUcontext context = NULL;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(strcmp(habit, "no_context") == 0 ? NULL : context);
    cuMemAlloc(&workspace, 1024);
    cuMemAlloc(&data, 4096);
    workspace += strtoul(argv[2], NULL, 10);
    data += strtoul(argv[3], NULL, 10);
    bool is_early = strcmp(habit, "early_launch") == 0;
    if (is_early)
        launch(workspace, data);

    CUtensorMap map;
    const cuuint64_t sizes[] = {16, 16};
    const cuuint64_t strides[] = {64};
    const cuuint32_t box[] = {16, (cuuint32_t)strtoul(argv[4], NULL, 10)};
    const cuuint32_t steps[] = {1, 1};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's API has it both ways
    void *address = (void *)data;
    CUresult result = CALL(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, address,
                           sizes, strides, box, steps, 0, 0, 0, 0);
    printf("encode=%u", result);
    if (result == CUDA_SUCCESS) {
        if (strcmp(habit, "patch") == 0)
            ((unsigned char *)&map)[85 / 8] ^= 1U << 85 % 8;
        printf(" copy=%u", CALL(cuMemcpyHtoD, workspace, &map, sizeof(map)));
        if (!is_early)
            printf(" launch=%u", launch(workspace, data));
        printf(" sync=%u", CALL(cuCtxSynchronize, ));
    }
    printf("\n%s %s\n", file_of((void *)cuModuleLoadData),
           file_of(find("cuModuleLoadData", "cuModuleLoadData")));
    printf("launch hooked=%d\n", find("cuLaunchKernel", "cuLaunchKernel") != real_launch);
    return 0;
}
