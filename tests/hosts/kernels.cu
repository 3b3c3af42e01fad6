// Registers one image and two kernels when its library is opened.
__global__ void clear(int *out)
{
    *out = 0;
}

__global__ void increment(int *out)
{
    ++*out;
}

int kernel_count = 2;
