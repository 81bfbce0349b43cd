"""Decoding of the most frequent requests directly from JSON to structs, where no value needs lenient parsing."""

from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from holdshort.flights.events import Text
from holdshort.protocol.codec import MAX_REQUEST_BYTES
from holdshort.protocol.operations import EVENTS, QUERIES, Operation, get_request_fields
from holdshort.protocol.parsing import ParsedRequest
from holdshort.protocol.request_kernel import extract_body_fields
from holdshort.protocol.requests import EventEnvelope

_NARROWED_TYPES = {"id": int | Text, "wake": Literal["J", "H", "M", "L"], "remarks": Text, "link_times": Text}
_ENVELOPE_FIELD_COUNT = len(EventEnvelope.__struct_fields__)


def decode_typed_request(data: bytes) -> ParsedRequest | None:
    """Return a request equivalent to that of `parse_request`, or None if only that function can parse `data`."""
    if len(data) > MAX_REQUEST_BYTES:
        return None
    try:
        request = (_decode_query if data.find(b'"ask"') >= 0 else _decode_event)(data)
    except ValueError, RecursionError:
        return None
    if (values := extract_body_fields(request, len(request.__struct_fields__) - _ENVELOPE_FIELD_COUNT)) is None:
        return None
    operation, request_id = _OPERATIONS[type(request)], msgspec.UNSET if request.id is None else request.id
    if operation.category == "ask":
        name = request.flight_id or request.flight or request.callsign
        return ParsedRequest(operation, operation.body_type(name), request.time, id=request_id) if name else None
    body = operation.body_type(**values)
    return ParsedRequest(operation, body, request.time, request.timestamp, request.typed, request.source, request_id)


def _derive_request_type(operation: Operation) -> Any:
    """Return a struct that rejects null, which clears a field and so differs from an omitted value."""
    fields: list[Any] = []
    for name, (annotation, default) in get_request_fields(operation).items():
        value_type = _NARROWED_TYPES.get(name) or (
            get_args(annotation)[0] if get_origin(annotation) is Union else annotation
        )
        fields.append((name, value_type, default if default is msgspec.NODEFAULT else None))
    return msgspec.defstruct(
        operation.name,
        fields,
        kw_only=True,
        forbid_unknown_fields=True,
        tag_field=operation.category,
        tag=operation.name,
        gc=False,
    )


_EVENT_TYPES = {_derive_request_type(EVENTS[name]): EVENTS[name] for name in ("flight", "position")}
_QUERY_TYPES = {_derive_request_type(QUERIES[name]): QUERIES[name] for name in ("forecast", "arrival")}
_OPERATIONS = _EVENT_TYPES | _QUERY_TYPES
_decode_event = msgspec.json.Decoder(Union[*_EVENT_TYPES]).decode
_decode_query = msgspec.json.Decoder(Union[*_QUERY_TYPES]).decode
