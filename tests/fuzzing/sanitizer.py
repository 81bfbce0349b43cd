"""Run a module with the kernels compiled under AddressSanitizer. Run from tests/, on Linux with GCC and atheris:

python -m fuzzing.sanitizer fuzzing packs
python -m fuzzing.sanitizer pytest --capture=sys training/export/test_forest.py
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

ROOT = Path(__file__).parents[2]
# With -static-libasan, a shared library links no runtime and uses the preloaded one. The last -O option applies,
# and -O0 compiles several times faster.
COMPILER = ["sh", "-c", 'gcc "$@" -O0 -g -fsanitize=address -static-libasan', "gcc"]


def main():
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(ROOT / "sdk", directory, dirs_exist_ok=True)
        runpy.run_path(ROOT / "packaging/kernel_compiler.py")["compile_kernels"](Path(directory), COMPILER)
        environment = os.environ | {
            # GCC's own runtime would replace libFuzzer's coverage callbacks with empty ones.
            "LD_PRELOAD": str(Path(atheris.path(), "asan_with_fuzzer.so")),
            "ASAN_OPTIONS": "detect_leaks=0",
            # Python's own allocator has no guard bytes that the sanitizer can see.
            "PYTHONMALLOC": "malloc",
            "PYTHONPATH": os.pathsep.join([directory, str(ROOT / "training")]),
        }
        return subprocess.run([sys.executable, "-m", *sys.argv[1:]], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
