"""Filters for the binaries and data files that PyInstaller collects."""

import re
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports

BundleEntry = tuple[str, str, str]
"""A PyInstaller TOC entry: destination path, source path and type code."""

TRAINING_MODULES = ["holdshort_training", "lightgbm", "treelite", "polars", "scipy", "matplotlib"]
"""Excluded from every program but `holdshort-train`."""
EXCLUDED_MODULES = [
    *("torch", "onnx", "pandas"),
    *("tkinter", "setuptools", "pytest", "PySide6.QtNetwork", "PySide6.QtDBus"),
    *("PIL._avif", "PIL._webp", "pydoc_data"),
    # These two link to libraries under the GPL.
    *("readline", "dbm"),
]

_QT_PLUGINS = re.compile(
    r"platforms/(lib)?q(xcb|wayland|offscreen|windows|cocoa)|platforminputcontexts/(lib)?compose"
    r"|wayland-(shell-integration/libxdg|decoration-client/libbradient)|styles/"
)
# The Python module holds the whole runtime; the library beside it is for C programs.
_UNUSED = re.compile(r"onnxruntime/capi/libonnxruntime\.so|PySide6/(Qt/)?translations/")
_LOADED_BY_NAME = re.compile(r"/plugins/|libpython|libonnxruntime_providers_shared|lib_lightgbm|libtreelite|libtl2cgen")


def select_binaries(entries: list[BundleEntry]) -> list[BundleEntry]:
    entries = list(map(_prefer_interpreter_library, entries))
    selected = [entry for entry in dict.fromkeys(entries) if _is_included(Path(entry[0]).as_posix())]
    return _filter_reachable_libraries(selected) if sys.platform == "linux" else selected


def select_data_files(entries: list[BundleEntry], binaries: list[BundleEntry]) -> list[BundleEntry]:
    """Return `entries` without the symbolic links whose target is not in `binaries`."""
    destinations = {destination for destination, _, _ in binaries}
    return [
        (destination, source, kind)
        for destination, source, kind in entries
        if _is_included(Path(destination).as_posix())
        and (kind != "SYMLINK" or sys.platform != "linux" or source in destinations)
    ]


def _prefer_interpreter_library(entry: BundleEntry) -> BundleEntry:
    """Qt may link to an older system copy of a library, such as Expat, that lacks symbols the interpreter needs."""
    destination, _, kind = entry
    interpreter_copy = Path(sys.base_prefix, "lib", destination)
    return (destination, str(interpreter_copy), kind) if kind == "BINARY" and interpreter_copy.is_file() else entry


def _is_included(destination: str) -> bool:
    return not _UNUSED.search(destination) and ("/plugins/" not in destination or bool(_QT_PLUGINS.search(destination)))


def _filter_reachable_libraries(entries: list[BundleEntry]) -> list[BundleEntry]:
    """Return the libraries that an extension or plugin links to; exit if one is not installed."""
    by_name = {Path(entry[0]).name: entry for entry in entries}
    search_paths = sorted({str(Path(source).parent) for _, source, _ in entries if "site-packages" in source})
    pending = [entry for entry in entries if entry[2] == "EXTENSION" or _LOADED_BY_NAME.search(entry[0])]
    visited = set(pending)
    while pending:
        _, source, _ = pending.pop()
        for name, resolved_path in get_imports(source, search_paths):
            entry = by_name.get(Path(name).name)
            if entry is None and resolved_path is None:
                # PyInstaller would only warn, and the bundle would not start.
                raise SystemExit(f"{source} needs {name}: install it and build again")
            if entry is not None and entry not in visited:
                visited.add(entry)
                pending.append(entry)
    return [entry for entry in entries if entry in visited]
