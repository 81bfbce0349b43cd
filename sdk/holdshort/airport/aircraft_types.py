"""Aircraft types, by ICAO designator, family name or IATA code."""

import csv
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

_MANUFACTURER_PREFIXES = {"BOEING": "B", "AIRBUS": "", "EMBRAER": "E", "CESSNA": "C"}


class AircraftType(Struct, frozen=True, gc=False):
    designator: str
    wingspan_code: str
    """ICAO's aerodrome reference letter, A to F."""
    wake: str
    """ICAO's category: J, H, M or L."""
    recat: str
    """RECAT-EU's category, A to F."""
    weight_kg: float
    """A typical take-off weight."""
    liftoff_speed_kt: float
    """Indicated airspeed at that weight."""
    engine: str
    """`jet`, `turboprop` or `piston`."""
    wingspan_m: float
    max_weight_kg: float


@lru_cache(maxsize=2048)
def find_aircraft_type(text: str) -> AircraftType | None:
    """Return the type that `text` names, as in `B738`, `b737-800`, `73H` or a flight plan's `B738/M`.

    A family name such as `B787` resolves to its most common variant.
    """
    types_by_name = _load_types_by_name()
    for part in text.upper().split("/")[:2]:
        name = "".join(filter(str.isalnum, part))
        for manufacturer, prefix in _MANUFACTURER_PREFIXES.items():
            if name.startswith(manufacturer):
                name = prefix + name.removeprefix(manufacturer).removeprefix(prefix)
        if aircraft := types_by_name.get(name) or (types_by_name.get(f"B{name}") if name.startswith("7") else None):
            return aircraft
    return None


def list_aircraft_types() -> list[AircraftType]:
    return [aircraft for name, aircraft in _load_types_by_name().items() if name == aircraft.designator]


@cache
def _load_types_by_name() -> dict[str, AircraftType]:
    lines = Path(__file__).with_name("aircraft_types.csv").read_text(encoding="utf-8").splitlines()
    types_by_name = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        aircraft = AircraftType(
            row["designator"],
            row["wingspan_code"],
            row["wake"],
            row["recat"],
            float(row["weight_kg"]),
            float(row["liftoff_speed_kt"]),
            row["engine"],
            float(row["wingspan_m"]),
            float(row["max_weight_kg"]),
        )
        for name in (aircraft.designator, *row["other_names"].split()):
            types_by_name[name] = aircraft
    return types_by_name
