/* Saves each cubin that the driver loads, JIT-compiled or not, as a file in $CAPTURE_DIR. The
 * driver opens this library when CUDA_INJECTION64_PATH names it. $CAPTURE_CUPTI is libcupti. */
#include <cupti.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int InitializeInjection(void);

static void CUPTIAPI save_cubin(void *folder, CUpti_CallbackDomain domain, CUpti_CallbackId event,
                                const void *data)
{
    static atomic_uint saved;
    if (domain != CUPTI_CB_DOMAIN_RESOURCE || event != CUPTI_CBID_RESOURCE_MODULE_LOADED)
        return;
    const CUpti_ResourceData *resource = data;
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
    if (!module || !module->pCubin)
        return;

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%u.cubin", (const char *)folder, getpid(), saved++);
    FILE *file = fopen(path, "wb");
    if (!file) {
        perror(path);
        return;
    }
    fwrite(module->pCubin, 1, module->cubinSize, file);
    fclose(file);
}

int InitializeInjection(void)
{
    void *cupti = dlopen(getenv("CAPTURE_CUPTI"), RTLD_NOW);
    if (!cupti) {
        fprintf(stderr, "capture: %s\n", dlerror());
        return 1;
    }
    __typeof__(cuptiSubscribe) *subscribe = dlsym(cupti, "cuptiSubscribe");
    __typeof__(cuptiEnableCallback) *enable = dlsym(cupti, "cuptiEnableCallback");
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = subscribe(&subscriber, save_cubin, getenv("CAPTURE_DIR"));
    if (result == CUPTI_SUCCESS)
        result = enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    if (result != CUPTI_SUCCESS)
        fprintf(stderr, "capture: CUPTI gave error %d\n", result);
    return 1;
}
