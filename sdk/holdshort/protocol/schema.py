"""JSON Schema of all requests and responses."""

from typing import Any, Union

import msgspec
from msgspec import Struct

from holdshort.flights.events import Flight
from holdshort.protocol.operations import BATCH_EVENTS, EVENTS, QUERIES, Operation, get_request_fields
from holdshort.protocol.requests import EventEnvelope
from holdshort.protocol.responses import PROTOCOL_VERSION, BoardChange, ErrorResponse
from holdshort.protocol.wire_types import derive_wire_type

type Schema = dict[str, Any]

_ENVELOPE_FIELDS = frozenset(EventEnvelope.__struct_fields__)


def build_json_schema() -> Schema:
    """Return a JSON Schema document. Its root is a request; `$defs` also has `Response`, `Board` and `BoardChange`."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Holdshort protocol, version {PROTOCOL_VERSION}",
        "$ref": "#/$defs/Request",
        "$defs": build_definitions("#/$defs/"),
    }


def get_request_name(operation: Operation) -> str:
    return f"{_to_pascal_case(operation.name)}{'Event' if operation.category == 'event' else 'Query'}"


def get_response_name(operation: Operation) -> str:
    return operation.response_type.__name__


def build_definitions(reference_prefix: str) -> dict[str, Schema]:
    """Return every schema by name."""
    item_types = [
        _derive_request_type(f"{_to_pascal_case(name)}Item", operation, _ENVELOPE_FIELDS - {"timestamp"}, {})
        for name, operation in BATCH_EVENTS.items()
    ]
    flight_row_type = _derive_request_type("FlightRow", EVENTS["flight"], _ENVELOPE_FIELDS, {}, has_tag=False)
    list_types = {list[Any]: list[Union[*item_types]], list[Flight]: list[flight_row_type]}  # type: ignore[valid-type]
    operations = [*EVENTS.values(), *QUERIES.values()]
    request_types = [
        _derive_request_type(get_request_name(operation), operation, frozenset(), list_types)
        for operation in operations
    ]
    response_types = list(
        dict.fromkeys(derive_wire_type(operation.response_type, False).annotation for operation in operations)
    )
    _, definitions = msgspec.json.schema_components(
        [*request_types, *response_types, BoardChange, ErrorResponse],
        ref_template=reference_prefix + "{name}",
    )

    def build_union(types: list[Any]) -> Schema:
        return {"anyOf": [{"$ref": reference_prefix + member.__name__} for member in types]}

    def build_envelope(is_success: bool) -> Schema:
        return {"type": "object", "properties": {"ok": {"enum": [is_success]}, "id": {}}, "required": ["ok"]}

    return definitions | {
        "Request": build_union(request_types),
        "Response": {"allOf": [build_envelope(True), build_union(response_types)]},
        "FailureResponse": {"allOf": [build_envelope(False), {"$ref": reference_prefix + "ErrorResponse"}]},
    }


def _derive_request_type(
    name: str, operation: Operation, omitted_fields: frozenset[str], list_types: dict[Any, Any], has_tag: bool = True
) -> type[Struct]:
    """Return a struct with the fields of a JSON request. `list_types` replaces the types of its lists of events."""
    return msgspec.defstruct(
        name,
        [
            (field_name, list_types.get(annotation, annotation), default)
            for field_name, (annotation, default) in get_request_fields(operation).items()
            if field_name not in omitted_fields
        ],
        namespace={"__doc__": operation.body_type.__doc__},
        kw_only=True,
        forbid_unknown_fields=True,
        tag_field=operation.category if has_tag else None,
        tag=operation.name if has_tag else None,
    )


def _to_pascal_case(name: str) -> str:
    return name.title().replace("_", "")
