/* Why a load failed, or was left to the driver. See common/base/reason.h. */
#pragma once

#define LOAD_REASONS(X)                                                                          \
    X(NO_MATCHING_ENTRY, "no_matching_entry", "the image holds nothing that this GPU can run")   \
    X(PTX_TOO_NEW, "ptx_too_new", "the PTX comes from a newer toolkit than the driver supports") \
    X(INVALID_PTX, "invalid_ptx", "the PTX does not compile for this GPU")                       \
    X(JIT_DISABLED, "jit_disabled", "the environment forbids the driver to compile")             \
    X(DRIVER_ERROR, "driver_error", "the driver failed the call for a reason of its own")        \
    X(NULL_IMAGE, "null_image", "the program passed no image")                                   \
    X(UNKNOWN_IMAGE, "unknown_image", "the image has a format that jitlens does not know")       \
    X(UNCERTAIN_CHOICE, "uncertain_choice", "it is not certain which entry the driver takes")    \
    X(CORRUPT_IMAGE, "corrupt_image", "the image is truncated or damaged")                       \
    X(UNREADABLE_FILE, "unreadable_file", "the input is not a readable regular file")            \
    X(NO_DEVICE, "no_device", "the driver named no device")                                      \
    X(MIXED_DEVICES, "mixed_devices", "the visible GPUs differ in compute capability")           \
    X(NO_CONTEXT, "no_context", "the work needs a context and none is current")                  \
    X(UNKNOWN_OPTION, "unknown_option", "an option has an effect that the key cannot cover")     \
    X(RELOCATABLE_CODE, "relocatable_code", "the driver must link this PTX in a way of its own") \
    X(DRIVER_SWITCH, "driver_switch", "a variable changes how the driver compiles")              \
    X(PTXAS_UNUSABLE, "ptxas_unusable", "JITLENS_PTXAS is no ptxas that suits this driver")      \
    X(NOTHING_COMPATIBLE, "nothing_compatible", "no compatible cubin is stored for this PTX")    \
    X(COMPILER_UNAVAILABLE, "compiler_unavailable", "the driver's compiler cannot be called")    \
    X(COMPILE_FAILED, "compile_failed", "the compiler rejected the input")                       \
    X(CUBIN_REFUSED, "cubin_refused", "the driver refused the cached code")                      \
    X(OBSERVE_MODE, "observe_mode", "JITLENS_MODE is observe")                                   \
    X(PROCESS_EXITING, "process_exiting", "another thread had begun to exit")                    \
    X(LOADER_BUSY, "loader_busy", "another thread kept the dynamic loader busy")                 \
    X(READONLY_MODE, "readonly_mode", "JITLENS_MODE is readonly and nothing was cached")         \
    X(OUT_OF_MEMORY, "out_of_memory", "memory ran out")
