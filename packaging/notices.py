"""Licence files of the bundle's contents."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import Distribution, distributions
from pathlib import Path

PACKAGING_DIRECTORY = Path(__file__).parent
_NOTICE = re.compile(r"licen[sc]e|copying|notice|sboms/.*\.json", re.IGNORECASE)


def collect_licences(sources: set[Path], output_directory: Path) -> None:
    """Copy the licences of `sources`, the original paths of the bundled files, to `output_directory`."""
    sources = {source.resolve() for source in sources}
    shutil.copytree(PACKAGING_DIRECTORY / "licences", output_directory)
    index = [_copy_python_licence(output_directory)]
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        files = {Path(str(package.locate_file(file))).resolve() for file in package.files or ()}
        if files & sources or package.name == "pyinstaller":
            index.append(_copy_package_licences(package, output_directory))
            sources -= files
    if shutil.which("dpkg-query"):
        libraries = {path for path in sources if ".so" in path.suffixes and path.parent.name != "lib-dynload"}
        index += _copy_system_licences(libraries, output_directory)
    (output_directory / "INDEX.txt").write_text("".join(f"{line}\n" for line in index), encoding="utf-8")


def _copy_python_licence(output_directory: Path) -> str:
    directories = (sysconfig.get_path("stdlib"), sys.base_prefix)
    licence = next(path for directory in directories if (path := Path(directory, "LICENSE.txt")).exists())
    shutil.copy(licence, output_directory / "Python.txt")
    return f"Python {platform.python_version()}: PSF-2.0"


def _copy_package_licences(package: Distribution, output_directory: Path) -> str:
    for file in package.files or ():
        if _NOTICE.search(file.as_posix()) and file.suffix not in (".py", ".pyc"):
            target = output_directory / package.name / "_".join(part for part in file.parts[1:] if part != "licenses")
            target.parent.mkdir(exist_ok=True)
            shutil.copy(str(package.locate_file(file)), target)
    licence_name = package.metadata.get("License-Expression") or package.metadata.get("License") or "see its directory"
    return f"{package.name} {package.version}: {licence_name.splitlines()[0]}"


def _copy_system_licences(libraries: set[Path], output_directory: Path) -> list[str]:
    # dpkg may list a library under /lib or /usr/lib, so the pattern has only the parent and file name.
    patterns = [f"*/{library.parent.name}/{library.name}" for library in libraries]
    owners = {line.partition(": ")[0] for line in _query_dpkg("--search", *patterns)}
    packages = sorted(line.split() for line in _query_dpkg("--show", "--showformat=${Package} ${Version}\n", *owners))
    (output_directory / "system").mkdir()
    for name, _ in packages:
        shutil.copy(f"/usr/share/doc/{name}/copyright", output_directory / "system" / f"{name}.txt")
    shutil.copytree("/usr/share/common-licenses", output_directory / "system" / "common-licenses")
    return [f"{name} {version}: see system/{name}.txt" for name, version in packages]


def _query_dpkg(*arguments: str) -> list[str]:
    return subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True, check=False).stdout.splitlines()
