"""Raw layout data from one source, before merging and repair."""

import math
import re
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field

from holdshort import InputError
from holdshort.airport import FOOT_M, MAX_NAME_LENGTH, GeoJsonFeature, Point, Taxiway

# ICAO Annex 14: each code letter takes wingspans up to, but not including, these.
_MAX_WINGSPANS_M = {"A": 15.0, "B": 24.0, "C": 36.0, "D": 52.0, "E": 65.0, "F": 80.0}


@dataclass(frozen=True, slots=True)
class RunwayLine:
    """A runway centreline, or a segment of one."""

    names: tuple[str, ...]
    points: tuple[Point, ...]
    width_m: float | None = None
    directed: bool = False
    """True if the line starts at the `names[0]` end; otherwise the designators determine the ends."""
    has_uncertain_ends: bool = False
    """True if each end may be the displaced threshold instead of the end of the pavement."""
    displaced_m: tuple[float, float] = (0.0, 0.0)
    """Distance from the first point and from the last point to that end's landing threshold."""
    precedes_threshold: bool = False
    """True if the whole segment lies between the end of the pavement and a displaced threshold."""


@dataclass(frozen=True, slots=True)
class PointFeature:
    """A stand or a holding point."""

    name: str
    points: tuple[Point, ...]
    """One position or, for a stand, a lead-in line in either direction."""
    heading_deg: float | None = None
    """Parked heading, for a stand that requires pushback."""
    aliases: tuple[str, ...] = ()


@dataclass
class SourceLayout:
    """Features of one source. Points are (longitude, latitude) when read, and metres after projection."""

    file: str = ""
    attribution: str = ""
    name: str = ""
    icao: str = ""
    elevation_m: float | None = None
    deicing_pads: int | None = None
    runways: list[RunwayLine] = field(default_factory=list)
    taxiways: list[Taxiway] = field(default_factory=list)
    stands: list[PointFeature] = field(default_factory=list)
    holding_points: list[PointFeature] = field(default_factory=list)
    gates: list[PointFeature] = field(default_factory=list)
    """Terminal gates, whose names can be assigned to adjacent unnamed stands."""
    rules: list[GeoJsonFeature] = field(default_factory=list)
    """Areas, standard routes and SIDs, which can be validated only against the finished layout."""
    has_simulator_flow: bool = False
    """True if one-way edges may exist only to prevent head-on conflicts in a simulator."""
    warnings: list[str] = field(default_factory=list)

    def map_points(self, convert: Callable[[tuple[Point, ...]], tuple[Point, ...]]) -> SourceLayout:
        """Return a copy with `convert` applied to each feature's points, omitting features left with none."""
        return replace(
            self,
            runways=[
                replace(feature, points=points) for feature in self.runways if (points := convert(feature.points))
            ],
            taxiways=[
                replace(feature, points=points) for feature in self.taxiways if (points := convert(feature.points))
            ],
            stands=[replace(feature, points=points) for feature in self.stands if (points := convert(feature.points))],
            gates=[replace(feature, points=points) for feature in self.gates if (points := convert(feature.points))],
            holding_points=[
                replace(feature, points=points)
                for feature in self.holding_points
                if (points := convert(feature.points))
            ],
        )

    @property
    def feature_count(self) -> int:
        return len(self.runways) + len(self.taxiways) + len(self.stands) + len(self.holding_points)


def parse_coordinates(latitude: object, longitude: object) -> Point:
    lat, lon = parse_number(latitude), parse_number(longitude)
    if lat is None or lon is None or abs(lat) > 89.9 or abs(lon) > 180:
        raise InputError(f"{str(latitude)[:30]}, {str(longitude)[:30]} is not a latitude and a longitude")
    return lon, lat


def parse_number(value: object) -> float | None:
    try:
        parsed = float(str(value))
    except ValueError:
        return None
    return parsed if math.isfinite(parsed) else None


def parse_length_m(text: str) -> float | None:
    """Parse a length such as `45`, `45,5 m` or `150 ft` into metres."""
    match = re.fullmatch(r"(\d{1,6}(?:[.,]\d+)?)\s*(m|ft|feet|')?", text.strip().lower())
    return match and float(match[1].replace(",", ".")) * (1 if match[2] in (None, "m") else FOOT_M)


def get_wingspan_code(max_wingspan_m: float | None) -> str | None:
    """Return the largest code letter that fits `max_wingspan_m`, with 1 m of tolerance for rounding."""
    if not max_wingspan_m:
        return None
    return max((code for code, span_m in _MAX_WINGSPANS_M.items() if span_m <= max_wingspan_m + 1), default="A")


def parse_runway_names(text: str) -> tuple[str, ...]:
    """Parse the designators in `text`, such as `09/27`, `10R - 28L` or `RWY 04`."""
    matches = re.findall(r"(?<!\d)(\d{1,2})(?!\d) ?([A-Z](?![A-Z]))?", text.upper())
    return tuple(f"{int(digits):02d}{side}" for digits, side in matches if 1 <= int(digits) <= 36)[:2]


def sanitize_name(name: str) -> str:
    """Return `name` in a form valid in an airport file, truncated to allow a generated suffix."""
    printable = "".join(character for character in " ".join(name.split()) if character.isprintable())
    return printable[: MAX_NAME_LENGTH - 20].strip()


def select_airport(codes: list[str], icao: str | None) -> str:
    """Return `icao`, or the only item of `codes`. Raise InputError if it is absent or ambiguous."""
    code_list = " ".join(codes[:8]) + (" ..." if len(codes) > 8 else "")
    if icao and icao not in codes:
        raise InputError(
            f"the file contains no airport {icao}" + (f", only {code_list}" if 0 < len(codes) <= 8 else "")
        )
    if not icao and len(codes) != 1:
        raise InputError(
            f"the file contains {len(codes):,} airports ({code_list}); choose one with --icao"
            if codes
            else "the file contains no airport"
        )
    return icao or codes[0]
