"""Compile the pinned vLLM's source release for an x86 processor with AVX2, for tests only.

    python scripts/build_vllm_for_cpu.py DIR     then:  . DIR/env.sh && DIR/venv/bin/python ...

vLLM's standard build downloads oneDNN and Triton for CPUs from GitHub, so it fails where only package
registries are reachable. This build multiplies matrices with torch, and uses vLLM's model runner for
processors without Triton. It needs g++ 12 or later.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = dict(re.findall(r"- (\S+)==(\S+)", (ROOT / "envs" / "vllm.yaml").read_text()))
RUNTIME_VARIABLES = {
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}
PATCHES = (
    # The first #if after this comment registers oneDNN's operators.
    ("csrc/cpu/torch_bindings.cpp", r"(// Quantization\n#if )(?:.*\\\n)*.*", r"\g<1>0"),
    # Each head size takes minutes to compile, and the test models have only these.
    ("csrc/cpu/generate_cpu_attn_dispatch.py", r"(\nHEAD_DIMS_32 = ).*", r"\1[32, 64, 128]"),
    ("csrc/cpu/generate_cpu_attn_dispatch.py", r"(\nHEAD_DIMS_16 = ).*", r"\1[]"),
    ("vllm/platforms/cpu.py", r"cls.get_cpu_architecture\(\) == CpuArchEnum.X86 and not HAS_TRITON", "False"),
    ("vllm/platforms/cpu.py", r"(return not HAS_TRITON) and cls.get_cpu_architecture.*", r"\1"),
    # One set of kernels serves newer processors too.
    ("vllm/platforms/cpu.py", r"if torch.cpu._is_avx512_supported\(\):", "if False:"),
)
COMPILER_FLAGS = "-std=gnu++20 -O1 -w -fPIC -fopenmp -mavx2 -mf16c"
MACROS = (
    "NDEBUG",
    "TORCH_EXTENSION_NAME=_C",
    "VLLM_CPU_EXTENSION",
    "VLLM_NUMA_DISABLED",
    "VLLM_STANDALONE_CPU_MRV2",
)


def compile_kernels(source, torch_directory):
    source_list = (source / "cmake" / "cpu_extension.cmake").read_text().partition("set(VLLM_EXT_SRC_AVX2")[2]
    files = [file for file in re.findall(r'"(.+\.cpp)"', source_list.partition(")")[0]) if "dnnl" not in file]
    files += ["csrc/cpu/block_table.cpp", "csrc/cpu/input_batch.cpp"]  # for the runner without Triton
    include_directories = (
        "csrc",
        torch_directory / "include",
        torch_directory / "include/torch/csrc/api/include",
        sysconfig.get_path("include"),
    )
    command = [
        "g++",
        *COMPILER_FLAGS.split(),
        *(f"-D{name}" for name in MACROS),
        *(f"-I{path}" for path in include_directories),
    ]

    def run_compiler(*arguments):
        subprocess.run([*command, *arguments], cwd=source, check=True)

    # Reading torch's headers is most of each file's time.
    (source / "common.h").write_text("#include <torch/all.h>\n")
    run_compiler("common.h")
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(
            pool.map(lambda file: run_compiler("-include", "common.h", "-c", file, "-o", f"{file}.o"), files)
        )
    libraries = (f"-L{torch_directory}/lib", "-ltorch", "-ltorch_cpu", "-lc10")
    run_compiler("-shared", *(f"{file}.o" for file in files), *libraries, "-o", "vllm/_C_AVX2.so")


def main(directory):
    version = PINS["vllm"]
    source, bin_directory = directory / f"vllm-{version}", directory / "venv" / "bin"
    variables = os.environ | {
        "PATH": f"{bin_directory}{os.pathsep}{os.environ['PATH']}",
        "VLLM_TARGET_DEVICE": "empty",
        "VLLM_VERSION_OVERRIDE": version,
    }

    def run_python(*arguments, cwd=source):
        subprocess.run([bin_directory / "python", *arguments], cwd=cwd, env=variables, check=True)

    venv.create(bin_directory.parent, with_pip=True)
    run_python("-m", "pip", "install", "-q", "uv", cwd=directory)
    install_command = ["-m", "uv", "pip", "install", "-q"]
    tools = ["numpy", "setuptools<80", "setuptools-scm", "setuptools-rust", "wheel"]
    run_python(*install_command, f"torch=={PINS['torch']}", *tools, cwd=directory)
    pip_flags = ["--no-deps", "--no-build-isolation"]
    download_command = ["-m", "pip", "download", "-q", *pip_flags]
    run_python(*download_command, "--no-binary=vllm", f"vllm=={version}", cwd=directory)
    shutil.unpack_archive(f"{source}.tar.gz", directory)
    for file, pattern, replacement in PATCHES:
        text, match_count = re.subn(pattern, replacement, (source / file).read_text(), count=1)
        if not match_count:
            sys.exit(f"{file} of vLLM {version} has no match for {pattern}. Update PATCHES.")
        (source / file).write_text(text)

    other_pins = [f"{name}=={pinned_version}" for name, pinned_version in PINS.items() if name != "vllm"]
    run_python(*install_command, "-r", "requirements/common.txt", "numba", *other_pins)
    run_python(*install_command, *pip_flags, "--editable", ".")

    run_python("generate_cpu_attn_dispatch.py", cwd=source / "csrc" / "cpu")
    compile_kernels(source, next(directory.glob("venv/lib/*/site-packages/torch")))
    (directory / "env.sh").write_text(
        "".join(f"export {name}={value}\n" for name, value in RUNTIME_VARIABLES.items())
    )


if __name__ == "__main__":
    output_directory = Path(sys.argv[1]).resolve() if len(sys.argv) == 2 else sys.exit(__doc__)
    if not (output_directory / "env.sh").exists():
        main(output_directory)
