"""JSON encoding of requests and responses, and JSON Lines framing."""

import json
import re
from collections.abc import Callable
from io import BufferedIOBase
from time import perf_counter
from typing import Any, BinaryIO

import msgspec

from holdshort.errors import ErrorCode, InputError

MAX_REQUEST_BYTES = 1_000_000
_READ_SIZE = 65_536
_FLUSH_INTERVAL_S = 0.002
_MAX_ID_DEPTH = 16
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_decode_json = msgspec.json.Decoder().decode
_encode_json = msgspec.json.Encoder().encode


def serve_lines(source: BufferedIOBase, sink: BinaryIO, handle_line: Callable[[bytes], bytes]) -> None:
    """Write the response to each line of `source`. An oversized line is truncated, but stays oversized.

    Responses share a write only if their requests were read together. None is buffered while the input is awaited.
    """
    partial_line = b""
    while chunk := source.read1(_READ_SIZE):
        *lines, partial_line = (partial_line + chunk).split(b"\n")
        partial_line, flushed_at = partial_line[: MAX_REQUEST_BYTES + 1], perf_counter()
        for line in lines:
            sink.write(handle_line(line))
            if (now := perf_counter()) - flushed_at > _FLUSH_INTERVAL_S:
                sink.flush()
                flushed_at = now
        sink.flush()
    if partial_line:
        sink.write(handle_line(partial_line))
        sink.flush()


def decode_request(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_REQUEST_BYTES:
        raise InputError(
            f"the request is longer than the limit of {MAX_REQUEST_BYTES:,} bytes", ErrorCode.REQUEST_TOO_LARGE
        )
    try:
        values = _decode_json(data.decode().removeprefix("\ufeff"))
    except UnicodeDecodeError:
        raise InputError("the request is not UTF-8") from None
    except msgspec.DecodeError as error:
        raise InputError(f"the request is not JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except RecursionError:
        raise InputError("the request is nested too deeply") from None
    if not isinstance(values, dict):
        raise InputError("the request must be a JSON object")
    if "id" in values and _exceeds_depth(values["id"], _MAX_ID_DEPTH):
        raise InputError("the id is nested too deeply")
    return values


def encode_response(response: msgspec.Struct, is_success: bool, request_id: object = msgspec.UNSET) -> bytes:
    """Encode `ok`, `id` and the fields of `response` as one ASCII line, which no client's encoding can corrupt."""
    header = b'{"ok":true' if is_success else b'{"ok":false'
    if request_id is not msgspec.UNSET:
        header += b',"id":' + _encode_json(request_id)
    fields = _encode_json(response)[1:]
    line = msgspec.json.format(header + (fields if fields == b"}" else b"," + fields), indent=0)
    if not line.isascii():
        line = _NON_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], line.decode()).encode()
    return line + b"\n"


def _exceeds_depth(value: object, max_depth: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    items = value.values() if isinstance(value, dict) else value
    return max_depth == 0 or any(_exceeds_depth(item, max_depth - 1) for item in items)
