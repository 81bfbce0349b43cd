"""Derivation of response structs from result structs, so that a new result field needs no protocol change."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache, partial
from operator import attrgetter
from types import NoneType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import msgspec

from holdshort.engine.results import Board, WhatIfResult
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import AnyControl
from holdshort.flights.events import Event, Flight
from holdshort.forecast.results import FORECAST_OUTPUT_COLUMNS, Forecast, TaxiOutComponents
from holdshort.forecast.turnaround.results import ArrivalForecast
from holdshort.planning.results import ExcludedFlight, Plan, RunwayReservation
from holdshort.protocol.wire_kernel import convert_struct, round_to_tenth

type Converter = Callable[[Any], Any]


class WireType(NamedTuple):
    annotation: Any
    convert: Converter | None
    """Converts a result other than None to `annotation`. None if the result is encoded as it is."""


_ADDED_FIELDS: Mapping[type, Mapping[str, tuple[Any, str]]] = {
    Forecast: {
        name: (get_type_hints(getattr(Forecast, name).fget)["return"], name)
        for name in (*FORECAST_OUTPUT_COLUMNS, "takeoff_low", "takeoff_high", "unknown", "parts")
        if name not in Forecast.__struct_fields__
    },
    ArrivalForecast: {name: (datetime, name) for name in ("in_block", "in_block_low", "in_block_high")},
    Board: {
        "blocks": (tuple[RunwayReservation, ...], "plan.blocks"),
        "left_out": (tuple[ExcludedFlight, ...], "plan.left_out"),
    },
    WhatIfResult: {"live_plan": (Plan, "live.plan"), "changed_plan": (Plan, "changed.plan")},
}
"""Response fields that are not fields of the result: the type and the attribute path of each."""
_STOPPED_FIELDS = ("taxi_out_s", "taxi_out_low_s", "taxi_out_high_s")
"""Forecast fields that are null under an open-ended stop, as in `predict`. `_WITHOUT_STOP_FIELD` then has them."""
_WITHOUT_STOP_FIELD = "taxi_out_without_stop_s"
_OMITTED_FIELDS: Mapping[type, tuple[str, ...]] = {Plan: ("memory",), Flight: ("clear",)}


@cache
def derive_wire_type(annotation: Any, rounds_floats: bool, /) -> WireType:
    """Return the type in which a result of the type `annotation` is sent."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is float and rounds_floats:
        return WireType(float, round_to_tenth)
    if annotation is ActiveControls:
        return WireType(list[AnyControl], lambda controls: [control.to_json() for control in controls])
    if origin is frozenset:
        return WireType(list[arguments], sorted)  # type: ignore[valid-type]
    if origin is Annotated:
        return item if (item := derive_wire_type(arguments[0], rounds_floats)).convert else WireType(annotation, None)
    if origin is Union and arguments[1:] == (NoneType,):
        item_type, convert = derive_wire_type(arguments[0], rounds_floats)
        return WireType(item_type | None, convert)
    if origin is list or (origin is tuple and arguments[1:] == (...,)):
        item_type, convert = derive_wire_type(arguments[0], rounds_floats)
        return WireType(list[item_type], convert and partial(_convert_items, convert))  # type: ignore[valid-type]
    if annotation is TaxiOutComponents:
        return _derive_struct(annotation, annotation.__annotations__, rounds_floats=True)
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        field_types = {field.name: field.type for field in msgspec.structs.fields(annotation)}
        # Forecasts have the precision of `predict`'s columns.
        return _derive_struct(annotation, field_types, rounds_floats=annotation.__name__.endswith("Forecast"))
    return WireType(annotation, None)


def convert_to_wire(value: Any) -> Any:
    """Return the response struct for the result struct `value`."""
    convert = derive_wire_type(type(value), False).convert  # type: ignore[arg-type]
    return convert(value) if convert else value


def convert_from_wire[ResultT](document: object, result_type: type[ResultT]) -> ResultT:
    """Return the result that the decoded JSON `document` represents."""
    try:
        return msgspec.convert(document, result_type, dec_hook=_decode_custom_type)
    except msgspec.ValidationError:
        # Open-ended stops are rare, and traversing every board for them would be slow.
        return msgspec.convert(_restore_stopped_forecasts(document), result_type, dec_hook=_decode_custom_type)


def _restore_stopped_forecasts(document: object) -> object:
    if isinstance(document, list):
        return list(map(_restore_stopped_forecasts, document))
    if not isinstance(document, dict):
        return document
    if times_s := document.get(_WITHOUT_STOP_FIELD):
        return document | dict(zip(_STOPPED_FIELDS, times_s, strict=True))
    return {name: _restore_stopped_forecasts(value) for name, value in document.items()}


def _convert_forecast(convert: Converter, forecast: Forecast) -> object:
    wire_forecast = convert(forecast)
    if not forecast.is_stopped:
        return wire_forecast
    times_s = [getattr(wire_forecast, name) for name in _STOPPED_FIELDS]
    return msgspec.structs.replace(wire_forecast, **dict.fromkeys(_STOPPED_FIELDS) | {_WITHOUT_STOP_FIELD: times_s})


def _convert_items(convert: Converter, items: Iterable[object]) -> list[object]:
    return [None if item is None else convert(item) for item in items]


def _decode_custom_type(custom_type: type, document: Any) -> object:
    if custom_type is ActiveControls:
        return ActiveControls.from_snapshot(document)
    raise NotImplementedError(custom_type)


def _derive_struct(result_type: Any, field_types: Mapping[str, Any], rounds_floats: bool) -> WireType:
    sources = {name: (field_type, name) for name, field_type in field_types.items()}
    sources |= _ADDED_FIELDS.get(result_type, {})
    for name in _OMITTED_FIELDS.get(result_type, ()):
        sources.pop(name, None)
    fields = {name: derive_wire_type(field_type, rounds_floats) for name, (field_type, _) in sources.items()}
    converters = tuple(field.convert for field in fields.values())
    is_event = issubclass(result_type, Event)
    is_changed = is_event or any(converters) or sources.keys() != field_types.keys()
    if issubclass(result_type, msgspec.Struct) and not is_changed:
        return WireType(result_type, None)
    # An event in a result has no tag. A flight omits its unset fields; all other results have null for them.
    is_flight = result_type is Flight
    definitions: dict[str, Any] = {
        name: (name, field.annotation, None) if is_flight and name != "callsign" else (name, field.annotation)
        for name, field in fields.items()
    }
    if result_type is Forecast:
        definitions |= {name: (name, float | None) for name in _STOPPED_FIELDS}
        definitions[_WITHOUT_STOP_FIELD] = _WITHOUT_STOP_FIELD, list[float] | msgspec.UnsetType, msgspec.UNSET
    wire_struct = msgspec.defstruct(
        f"{result_type.__name__}Fields" if is_event else result_type.__name__,
        definitions.values(),
        module=__name__,
        namespace={"__doc__": result_type.__doc__},
        omit_defaults=is_flight,
        gc=False,
    )
    get_attributes = attrgetter(*(path for _, path in sources.values()))
    get_values = get_attributes if len(sources) > 1 else lambda result: (get_attributes(result),)
    convert_result = partial(convert_struct, wire_struct, get_values, converters)
    return WireType(
        wire_struct, partial(_convert_forecast, convert_result) if result_type is Forecast else convert_result
    )
