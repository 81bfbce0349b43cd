"""Pack file format: a zip archive with a manifest of its format version and checksums."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from holdshort.errors import InputError
from holdshort.storage.atomic_write import write_atomically
from holdshort.storage.file_reader import MEGABYTE, FilePath, read_bytes

FORMAT_VERSION = 2
"""Version 2 adds the turnaround members. A version 1 pack is read as one that has none."""
MAX_PACK_BYTES = 200 * MEGABYTE
MAX_UNPACKED_BYTES = 1000 * MEGABYTE
MAX_MANIFEST_BYTES = 50 * MEGABYTE

_MANIFEST_MEMBER = "manifest.json"
_MANIFEST_CHECKSUM_MEMBER = "manifest.sha256"


class Pack(Struct, frozen=True):
    manifest: dict[str, Any]
    members: dict[str, bytes]
    digest: str
    """SHA-256 of the manifest, which covers every member through its checksums."""


def write_pack(path: FilePath, manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    """Write `manifest` and `members` to `path` atomically. The output is deterministic."""
    checksums = {name: _compute_checksum(data) for name, data in sorted(members.items())}
    manifest_json = json.dumps({**manifest, "format_version": FORMAT_VERSION, "checksums": checksums}, indent=1)
    contents = {
        _MANIFEST_MEMBER: manifest_json.encode(),
        _MANIFEST_CHECKSUM_MEMBER: _compute_checksum(manifest_json.encode()).encode(),
    }
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for name, data in [*contents.items(), *sorted(members.items())]:
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def read_pack(path: FilePath) -> Pack:
    data = read_bytes(path, MAX_PACK_BYTES)
    if not data.startswith(b"PK"):
        raise InputError(f"{path}: not a pack" if data else f"{path}: the file is empty")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_archive(archive)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"{path}: the pack is truncated or corrupt ({error})") from error


def _read_archive(archive: zipfile.ZipFile) -> Pack:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"the pack unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB")
    if _MANIFEST_MEMBER not in archive.namelist():
        raise InputError(f"not a pack: it has no {_MANIFEST_MEMBER}")
    manifest_json = _read_member(archive, _MANIFEST_MEMBER, MAX_MANIFEST_BYTES)
    manifest = json.loads(manifest_json)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"the pack has format version {version}, newer than this release's {FORMAT_VERSION}; upgrade Holdshort"
        )
    if version not in range(1, FORMAT_VERSION + 1) or not isinstance(manifest.get("checksums"), dict):
        raise InputError("the pack is corrupt: its manifest has no valid format_version or checksums")
    digest = _compute_checksum(manifest_json)
    if _read_member(archive, _MANIFEST_CHECKSUM_MEMBER) != digest.encode():
        raise InputError(f"the pack was altered: {_MANIFEST_MEMBER} doesn't match its checksum")
    files = {name for name in archive.namelist() if not name.endswith("/")}
    if unlisted_names := files - {_MANIFEST_MEMBER, _MANIFEST_CHECKSUM_MEMBER, *manifest["checksums"]}:
        raise InputError(f"the pack was altered: {min(unlisted_names)!r} is not in its manifest")
    members = {name: _read_member(archive, name) for name in manifest["checksums"]}
    for name, checksum in manifest["checksums"].items():
        if _compute_checksum(members[name]) != checksum:
            raise InputError(f"the pack was altered: {name} doesn't match its checksum")
    return Pack(manifest, members, digest)


def _read_member(archive: zipfile.ZipFile, name: str, max_bytes: int = MAX_UNPACKED_BYTES) -> bytes:
    try:
        entry = archive.getinfo(name)
    except KeyError:
        raise InputError(f"the pack is corrupt: {name} is missing") from None
    if entry.file_size > max_bytes:
        raise InputError(f"{name} is larger than the limit of {max_bytes // MEGABYTE} MB")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"the pack was altered: {name} has unsupported compression {entry.compress_type}")
    with archive.open(entry) as file:
        # Without a size argument, zipfile inflates up to 2 GB before it checks the declared size.
        return file.read(entry.file_size)


def _compute_checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
