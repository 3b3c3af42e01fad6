"""Has the real cuDNN compile graphs for an H100, which it can do with no GPU.

Each argument names a graph: forward-WIDTH, backward-WIDTH or convolution-CHANNELS. With no GPU,
cuDNN cannot load the cubins, so it compiles each of its candidates in turn and then gives up.
"""

import contextlib
import json
import sys

import cudnn

H100 = {
    "deviceVer": 900,
    "driverVer": 13000,
    "deviceName": "H100",
    "cudaDeviceId": 0,
    "pciDeviceId": 0,
    "isTccDriver": 0,
    "supportCoopLaunch": 1,
    "multiProcessorCount": 132,
    "warpSize": 32,
    "maxCtasPerSM": 32,
    "maxThreadsPerBlock": 1024,
    "maxThreadsPerSM": 2048,
    "maxBlockSize": [1024, 1024, 64],
    "maxGridSize": [2**31 - 1, 65535, 65535],
    "regsPerBlock": 65536,
    "maxRegistersPerSM": 65536,
    "maxSharedMemoryPerBlock": 49152,
    "maxSharedMemoryPerBlockOptin": 232448,
    "reservedSharedMemoryPerBlock": 1024,
    "l2CacheSize": 50 << 20,
    "totalGlobalMem": 80 << 30,
    "smClockRateKHz": 1980000,
    "memClockRateKHz": 2619000,
}
BATCH, HEADS, LENGTH = 2, 4, 128


def attention_layout(width):
    return {
        "dim": [BATCH, HEADS, LENGTH, width],
        "stride": [HEADS * LENGTH * width, LENGTH * width, width, 1],
    }


def mark_outputs(tensors, layout):
    for tensor in tensors:
        tensor.set_output(True).set_dim(layout["dim"]).set_stride(layout["stride"])


def forward(graph, width):
    inputs = [graph.tensor(**attention_layout(width)) for _ in range(3)]
    output, _ = graph.sdpa(*inputs, generate_stats=False, use_causal_mask=True, attn_scale=0.1)
    mark_outputs([output], attention_layout(width))


def backward(graph, width):
    inputs = [graph.tensor(**attention_layout(width)) for _ in range(5)]
    statistics = graph.tensor(**attention_layout(1), data_type=cudnn.data_type.FLOAT)
    mark_outputs(graph.sdpa_backward(*inputs, statistics, attn_scale=0.1), attention_layout(width))


def convolution(graph, channels):
    def channels_last(count, size):
        stride = [size * size * channels, 1, size * channels, channels]
        return graph.tensor(dim=[count, channels, size, size], stride=stride)

    image, weights = channels_last(BATCH, 28), channels_last(channels, 3)
    sums = graph.conv_fprop(image, weights, padding=[1, 1], stride=[1, 1], dilation=[1, 1])
    graph.tanh(graph.relu(sums)).set_output(True)


for argument in sys.argv[1:]:
    kind, size = argument.split("-")
    made = cudnn.pygraph(
        io_data_type=cudnn.data_type.BFLOAT16,
        intermediate_data_type=cudnn.data_type.FLOAT,
        compute_data_type=cudnn.data_type.FLOAT,
        device_property=cudnn.create_device_properties(json.dumps(H100)),
        sm_version=90,
    )
    globals()[kind](made, int(size))
    with contextlib.suppress(cudnn.cudnnGraphNotSupportedError):
        made.build([cudnn.heur_mode.A])
