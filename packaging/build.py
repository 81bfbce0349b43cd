"""Build dist/holdshort/ or, with `--training`, dist/holdshort-training/, with an archive and its checksum."""

import hashlib
import json
import os
import platform
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
from notices import collect_licences
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from holdshort import __version__, load
from holdshort.storage import DEMO_DIRECTORY, write_airport

PACKAGING_DIRECTORY = Path(__file__).resolve().parent
ROOT = PACKAGING_DIRECTORY.parent
HAS_TRAINING = "--training" in sys.argv[1:]
BUNDLE_NAME = "holdshort-training" if HAS_TRAINING else "holdshort"
WORK_DIRECTORY = ROOT / "build" / ("bundle-training" if HAS_TRAINING else "bundle")
BUNDLE_DIRECTORY = ROOT / "dist" / BUNDLE_NAME
MAX_BUNDLE_SIZE_MB = 600 if HAS_TRAINING else 250
STRIPPED_PATTERNS = (
    *("libpython*", "**/lib-dynload/*.so"),
    *(
        f"{package}/**/*.so"
        for package in ("cryptography", "python_calamine", "msgspec", "_polars_runtime*", "kiwisolver", "fontTools")
    ),
)
"""Libraries as their linker wrote them. Stripping can corrupt those that auditwheel has patched, such as NumPy's."""


def render_icons() -> None:
    reader = QImageReader(str(PACKAGING_DIRECTORY / "holdshort.svg"))
    reader.setScaledSize(QSize(256, 256))
    image = reader.read()
    if not all(image.save(str(WORK_DIRECTORY / name)) for name in ("holdshort.png", "holdshort.ico")):
        sys.exit(f"cannot render the icons: {reader.errorString()}")


def strip_symbols() -> None:
    libraries = [path for pattern in STRIPPED_PATTERNS for path in (BUNDLE_DIRECTORY / "_internal").glob(pattern)]
    subprocess.run(["strip", "--strip-unneeded", *libraries], check=True)


def copy_documents() -> None:
    shutil.copy(ROOT / "LICENSE", BUNDLE_DIRECTORY)
    shutil.copy(WORK_DIRECTORY / "holdshort.png", BUNDLE_DIRECTORY)
    shutil.copytree(ROOT / "docs", BUNDLE_DIRECTORY / "docs")
    for name in [
        "README.txt",
        *(["holdshort.desktop", "holdshort.service", "add-to-menu.sh"] if sys.platform == "linux" else []),
    ]:
        text = (PACKAGING_DIRECTORY / name).read_text(encoding="utf-8")
        (BUNDLE_DIRECTORY / name).write_text(text.replace("@VERSION@", __version__), encoding="utf-8")
        shutil.copymode(PACKAGING_DIRECTORY / name, BUNDLE_DIRECTORY / name)
    sources = json.loads((WORK_DIRECTORY / "sources.json").read_text(encoding="utf-8"))
    collect_licences(set(map(Path, sources)), BUNDLE_DIRECTORY / "licences")


def run_server_smoke_test() -> None:
    """Request the TSAT page from the bundled server, over TLS on loopback."""
    program = BUNDLE_DIRECTORY / "holdshort"
    with tempfile.TemporaryDirectory() as directory:
        for arguments in ("certificate 127.0.0.1 -o server.pem", "token add test --role viewer --tokens tokens"):
            subprocess.run([program, *arguments.split()], cwd=directory, check=True, stdout=subprocess.DEVNULL)
        options = ["--listen", "127.0.0.1:0", "--tokens", "tokens", "--certificate", "server.pem"]
        command = [program, "serve", "demo", *options]
        with subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True) as server:
            try:
                if not (line := server.stderr.readline()).startswith("Listening on"):
                    sys.exit(f"the bundled server failed: {line}{server.stderr.read()}")
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.load_verify_locations(Path(directory, "server.pem"))
                httpx.get(line.split()[-1], verify=context, trust_env=False).raise_for_status()
            finally:
                server.kill()


def run_smoke_tests() -> None:
    """Run both programs, which detects a module or data file that PyInstaller omitted."""
    demo = subprocess.run([BUNDLE_DIRECTORY / "holdshort", "demo"], capture_output=True, text=True)
    if demo.returncode or demo.stderr:
        sys.exit(f"the bundled `holdshort demo` failed: {demo.stderr}")
    run_server_smoke_test()
    subprocess.run(
        [BUNDLE_DIRECTORY / "holdshort-tower", "demo", "--screenshot", WORK_DIRECTORY / "screenshot.png"],
        check=True,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        timeout=300,
    )


def run_training_smoke_test() -> None:
    """Import a layout, train on the demo's day and write a report, which loads the training's native libraries."""
    movements_path = DEMO_DIRECTORY / "movements.csv"
    write_airport(load("demo").airport, WORK_DIRECTORY / "layout.geojson")
    for arguments in (
        ["airport", "layout.geojson", "--plot", "airport.png", "-o", "airport.geojson"],
        ["fit", movements_path, "--airport", "airport.geojson", "-o", "airport.holdshort"],
        ["report", "demo", movements_path, "-o", "report.html"],
        ["measure", "--help"],
    ):
        command = [BUNDLE_DIRECTORY / "holdshort-train", *arguments]
        result = subprocess.run(command, cwd=WORK_DIRECTORY, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"the bundled `holdshort-train {arguments[0]}` failed: {result.stderr}")


def create_archive() -> Path:
    name = f"{BUNDLE_NAME}-{__version__}-{platform.system()}-{platform.machine()}".lower()
    archive_format = "zip" if sys.platform == "win32" else "gztar"
    archive = Path(
        shutil.make_archive(
            str(BUNDLE_DIRECTORY.parent / name), archive_format, BUNDLE_DIRECTORY.parent, BUNDLE_DIRECTORY.name
        )
    )
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{checksum}  {archive.name}\n".encode())
    return archive


def main() -> None:
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    render_icons()
    path_options = ["--workpath", str(WORK_DIRECTORY), "--distpath", str(BUNDLE_DIRECTORY.parent)]
    options = ["--noconfirm", "--clean", "--log-level", "WARN", *path_options]
    spec_arguments = [PACKAGING_DIRECTORY / "holdshort.spec", "--", BUNDLE_NAME]
    subprocess.run([sys.executable, "-m", "PyInstaller", *options, *spec_arguments], check=True)
    if sys.platform == "linux":
        strip_symbols()
    copy_documents()
    size_mb = sum(path.lstat().st_size for path in BUNDLE_DIRECTORY.rglob("*")) / 1e6
    if size_mb > MAX_BUNDLE_SIZE_MB:
        sys.exit(f"the bundle takes {size_mb:.0f} MB, more than the limit of {MAX_BUNDLE_SIZE_MB} MB")
    run_smoke_tests()
    if HAS_TRAINING:
        run_training_smoke_test()
    archive = create_archive()
    print(f"{BUNDLE_DIRECTORY}: {size_mb:.0f} MB\n{archive}: {archive.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
