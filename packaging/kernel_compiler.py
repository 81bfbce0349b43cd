"""Compile each `*_kernel.py` under sdk/ into an extension module, with Cython and the `ziglang` wheel's Clang.

The C compiler is a build requirement like any other, so the machine needs none and every system gets the same
optimiser. Run this file to compile the kernels in place. An unchanged kernel is copied from `CACHE_DIRECTORY`.
"""

import hashlib
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

SDK_DIRECTORY = Path(__file__).resolve().parents[1] / "sdk"
CACHE_DIRECTORY = SDK_DIRECTORY.with_name("build") / "kernels"
EXTENSION_SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")

_CYTHON_DIRECTIVES = "boundscheck=False,wraparound=False,initializedcheck=False,cdivision=True"
# Without fused multiply-add, results are the same on x86-64 and Arm. Python's C API assumes wrapping integers.
_C_FLAGS = ("-shared", "-O3", "-DNDEBUG", "-ffp-contract=off", "-fwrapv", "-fno-math-errno", "-w")
# LLVM would turn conditional moves in loops into branches, which a binary search mispredicts half of the time.
_CLANG_FLAGS = ("-mllvm", "-x86-cmov-converter=false")

# Python imports an extension in preference to the source beside it, so each extension verifies that source.
_SOURCE_CHECK = """

def _verify_kernel_source():
    import os, zlib

    source_path = os.path.join(os.path.dirname(__file__), {name!r})
    if os.path.exists(source_path):
        with open(source_path, "rb") as source_file:
            if zlib.crc32(source_file.read()) != {checksum}:
                raise ImportError(source_path + " changed after it was compiled; run `make kernels` or reinstall")


_verify_kernel_source()
"""


def list_kernels() -> list[Path]:
    return sorted(SDK_DIRECTORY.rglob("*_kernel.py"))


def get_target() -> tuple[str, str]:
    """Return Zig's target and the wheel's platform tag. An explicit target selects the baseline instruction set."""
    machine = platform.machine().lower()
    architecture = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    if sys.platform == "win32":
        return f"{architecture}-windows-gnu", sysconfig.get_platform().replace("-", "_")
    if sys.platform == "darwin":
        return f"{architecture}-macos.13.0", f"macosx_13_0_{machine}"
    if platform.libc_ver()[0] == "glibc":
        return f"{architecture}-linux-gnu.2.28", f"manylinux_2_28_{machine}"
    return f"{architecture}-linux-musl", f"musllinux_1_2_{machine}"


def compile_kernel(source_path: Path, extension_path: Path, compiler: Sequence[str] = ()) -> None:
    """Compile `source_path` into `extension_path`. `compiler` replaces Zig, as a sanitizer build requires."""
    source = source_path.read_bytes()
    source_check = _SOURCE_CHECK.format(name=source_path.name, checksum=zlib.crc32(source))
    module_name = ".".join(source_path.relative_to(SDK_DIRECTORY).with_suffix("").parts)
    compiler = compiler or [sys.executable, "-m", "ziglang", "cc", "-target", get_target()[0], "-s", *_CLANG_FLAGS]
    with tempfile.TemporaryDirectory() as directory:
        python_path, c_path = Path(directory, source_path.name), Path(directory, "kernel.c")
        output_path = Path(directory, extension_path.name)
        python_path.write_bytes(source + source_check.encode())
        cython_options = ["-3", "-X", _CYTHON_DIRECTIVES, "--module-name", module_name, "-o", c_path]
        subprocess.run([sys.executable, "-m", "cython", *cython_options, python_path], check=True)
        include_option = f"-I{sysconfig.get_path('include')}"
        subprocess.run(
            [*compiler, *_C_FLAGS, include_option, c_path, *_get_link_flags(), "-o", output_path], check=True
        )
        # Overwriting a loaded library would crash the process that has it mapped.
        extension_path.unlink(missing_ok=True)
        output_path.move(extension_path)


def _get_link_flags() -> list[str]:
    if sys.platform == "win32":
        library_name = f"python{sysconfig.get_config_var('py_version_nodot')}.lib"
        return ["-DMS_WIN64", str(Path(sys.base_prefix, "libs", library_name))]
    return ["-fPIC", *(["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else [])]


def _compute_digest(source_path: Path, compiler: Sequence[str]) -> str:
    """Return a digest of everything that determines the extension of `source_path`."""
    tools = version("cython"), version("ziglang"), sys.version, EXTENSION_SUFFIX, get_target(), *compiler
    inputs = source_path.relative_to(SDK_DIRECTORY).parts, source_path.read_bytes(), Path(__file__).read_bytes(), tools
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]


def compile_kernels(output_directory: Path = SDK_DIRECTORY, compiler: Sequence[str] = ()) -> list[Path]:
    """Compile every kernel to its package's path under `output_directory`, and return the extensions' paths."""

    def compile_source(source_path: Path) -> Path:
        extension_path = output_directory / source_path.relative_to(SDK_DIRECTORY).with_suffix(EXTENSION_SUFFIX)
        extension_path.parent.mkdir(parents=True, exist_ok=True)
        cached_path = CACHE_DIRECTORY / f"{source_path.stem}-{_compute_digest(source_path, compiler)}"
        if cached_path.exists():
            extension_path.unlink(missing_ok=True)
            cached_path.copy(extension_path)
        else:
            compile_kernel(source_path, extension_path, compiler)
            # A read-only checkout has no cache.
            with suppress(OSError):
                CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
                extension_path.copy(cached_path.with_suffix(f".{os.getpid()}")).replace(cached_path)
        return extension_path

    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        return list(executor.map(compile_source, list_kernels()))


if __name__ == "__main__":
    compile_kernels()
