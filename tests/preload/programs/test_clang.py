"""Each -cc1 step of a HIP or CUDA compile is an entry of its own."""

from compiler_programs import HIP_DECLARATIONS, KERNEL, clang_for_hip


def steps(builder, archs, *options):
    builder.write("k.hip", HIP_DECLARATIONS + KERNEL)
    argv = [*clang_for_hip(), *(f"--offload-arch={arch}" for arch in archs), "k.hip", *options]
    compared = builder.compare(*argv, "-c", "-MD", "-o", "k.o", outputs=["k.o", "k.d"])
    return [step.removeprefix("clang ") for step in compared.steps()]


def test_a_third_architecture_compiles_only_its_own_device_code(builder):
    archs = ["gfx906", "gfx908"]
    assert all(step.endswith("miss") for step in steps(builder, archs, "-fuse-cuid=none"))
    assert [step[-3:] for step in steps(builder, archs, "-fuse-cuid=none")] == ["hit"] * 3
    device_steps = steps(builder, [*archs, "gfx90a"], "-fuse-cuid=none")[:3]
    assert device_steps == ["gfx906 hit", "gfx908 hit", "gfx90a miss"]


def test_a_miss_that_cuid_causes_gets_its_remedy(builder):
    steps(builder, ["gfx906"])
    assert steps(builder, ["gfx906", "gfx908"])[0] == "gfx906 miss"
    remedies = {each["id"]: each["remedy"][0] for each in builder.box.report()["findings"]}
    assert "-fuse-cuid=none" in remedies["clang_cuid"]


def test_a_lone_device_step_is_served(builder):
    uses = [steps(builder, ["gfx906"], "--cuda-device-only", "-emit-llvm") for _ in range(2)]
    assert uses == [["gfx906 miss"], ["gfx906 hit"]]


def test_a_lone_device_step_keeps_its_cuid(builder):
    """The name of a static variable holds the -cuid, a hash of the driver's command line."""
    variable = "static __device__ int hidden; void *find() { return &hidden; }"
    builder.write("k.hip", HIP_DECLARATIONS + variable)
    argv = [*clang_for_hip(), "--offload-arch=gfx906", "--cuda-device-only", "-fgpu-rdc", "-S"]
    for use in ("miss", "hit"):
        compared = builder.compare(*argv, "k.hip", "-o", "k.s", outputs=["k.s"])
        assert compared.steps() == [f"clang gfx906 {use}"]
    assert "hidden.static." in (builder.root / "k.s").read_text()


def test_a_compile_with_a_plug_in_is_a_bypass(builder):
    builder.run("cc", "-shared", builder.write("plug.c", "int plug;"), "-o", "plug.so")
    assert steps(builder, ["gfx906"], "--cuda-device-only", "-fplugin=./plug.so") == [
        "gfx906 bypass"
    ]


def test_relocatable_code_without_a_cuid_is_a_bypass(builder):
    options = ["--cuda-device-only", "-fgpu-rdc", "-fuse-cuid=none"]
    assert steps(builder, ["gfx906"], *options) == ["gfx906 bypass"]


def test_a_compile_with_a_precompiled_header_is_a_bypass(builder):
    device = [*clang_for_hip(), "--offload-arch=gfx906", "--cuda-device-only", "-S"]
    builder.run(*device, "-Xclang", "-emit-pch", builder.write("v.h", "int v();"), "-o", "v.pch")
    builder.write("k.hip", HIP_DECLARATIONS + KERNEL)
    argv = [*device, "-Xclang", "-include-pch", "-Xclang", "v.pch", "k.hip", "-o", "k.s"]
    assert builder.compare(*argv, outputs=["k.s"]).outcome == ("bypass", "precompiled_header")


def test_a_device_library_is_an_input(builder):
    def link_with(value):
        builder.write(
            "library.hip", HIP_DECLARATIONS + f"__device__ int get() {{ return {value}; }}"
        )
        device_only = [
            "--offload-arch=gfx906",
            "--cuda-device-only",
            "-fgpu-rdc",
            "-emit-llvm",
            "-c",
        ]
        builder.run(*clang_for_hip(), *device_only, "library.hip", "-o", "library.bc")
        linking = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", "library.bc"]
        return steps(builder, ["gfx906"], "--cuda-device-only", *linking)

    assert [link_with(value)[0] for value in (1, 1, 2)] == [
        "gfx906 miss",
        "gfx906 hit",
        "gfx906 miss",
    ]


def test_cuda_is_served_too(builder):
    builder.write("k.cu", "__attribute__((global)) void fill(int *out) { *out = 1; }")
    argv = [clang_for_hip()[0], "-nocudalib", "-nocudainc", "--cuda-gpu-arch=sm_80", "k.cu", "-S"]
    for use in ("miss", "hit"):
        compared = builder.compare(*argv, "--cuda-device-only", "-o", "k.ptx", outputs=["k.ptx"])
        assert compared.steps() == [f"clang sm_80 {use}"]


def test_plain_c_is_left_alone(builder):
    builder.write("plain.c", "int plain;")
    assert (
        builder.run(clang_for_hip()[0], "-xc", "-fno-integrated-cc1", "-c", "plain.c").records == []
    )
    assert not builder.box.cache.exists()
