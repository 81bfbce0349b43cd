"""The features of an arrival that depend only on its stand, its runway and the layout."""

import re
from contextlib import suppress
from functools import lru_cache
from math import nan

from holdshort.airport.airport import Airport
from holdshort.airport.route import Route
from holdshort.errors import HoldshortError
from holdshort.forecast.occupancy.physics import parse_runway_heading_deg

_STAND_NUMBER_PATTERN = re.compile(r"(\D*)(\d{1,6})")
_STAND_BLOCK_SIZE = 8


@lru_cache(8192)
def find_arrival_route(
    airport: Airport | None, stand: str | None, runway: str | None, wingspan_code: str | None, closed: frozenset[str]
) -> Route | None:
    if airport is None or not stand or not runway:
        return None
    # The layout may misstate a wingspan limit, and an aircraft with no open route waits for its own.
    for code, taxiways in dict.fromkeys([(wingspan_code, closed), (None, closed), (None, frozenset())]):
        with suppress(HoldshortError):
            return airport.find_arrival_route(stand, runway, wingspan_code=code, closed=taxiways)
    return None


@lru_cache(4096)
def describe_stand(airport: Airport | None, name: str) -> tuple[float, float, float, str]:
    """Return the number, the position and the block, from which a forest generalises to neighbouring stands."""
    stand = airport.find_stand(name) if airport and name else None
    x_m, y_m = (stand.x, stand.y) if stand else (nan, nan)
    if match := _STAND_NUMBER_PATTERN.match(name):
        return float(match[2]), x_m, y_m, f"{match[1]} {int(match[2]) // _STAND_BLOCK_SIZE}"
    return nan, x_m, y_m, ""


@lru_cache(256)
def describe_runway(name: str) -> tuple[float, float]:
    """Return the heading and the index of the side."""
    return parse_runway_heading_deg(name) or nan, float("LCR".find(name[-1:]))
