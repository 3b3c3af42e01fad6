/* The stand-in for NVML, as far as it tells compute capabilities. */
#include <stdlib.h>

enum {
    MAX_DEVICES = 8
};

static int capabilities[MAX_DEVICES];
static unsigned device_count;

int nvmlInit_v2(void);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, int **device);
int nvmlDeviceGetCudaComputeCapability(const int *device, int *major, int *minor);

int nvmlInit_v2(void)
{
    char *list = getenv("FAKE_NVML_DEVICES");
    if (!list)
        abort();
    for (; *list && device_count < MAX_DEVICES; list += *list == ',')
        capabilities[device_count++] = (int)strtol(list, &list, 10);
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = device_count;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, int **device)
{
    *device = &capabilities[index];
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(const int *device, int *major, int *minor)
{
    *major = *device / 10;
    *minor = *device % 10;
    return 0;
}
