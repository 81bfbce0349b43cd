"""The editable properties of each kind of feature, and their conversion to and from form fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from holdshort.airport import DEPENDENCY_TYPES, WINGSPAN_CODES, Point, compute_bearing_deg, is_generated
from holdshort_gui.state.editor.document import AirportDocument, EditableFeature
from holdshort_gui.state.editor.edits import rename_taxiways
from holdshort_gui.state.forms import FormField, FormValues

MIXED_VALUE = "(mixed)"
_TWO_WAY, _ANY_WINGSPAN = "Two-way", "Any"
_COMPASS_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class ValueType(Enum):
    TEXT = auto()
    NUMBER = auto()
    LIST = auto()


@dataclass(frozen=True, slots=True)
class PropertySpec:
    key: str
    label: str
    width: int = 12
    value_type: ValueType = ValueType.TEXT
    placeholder: str = ""
    choices: tuple[str, ...] = ()
    separator: str = " "

    def format_value(self, feature: EditableFeature) -> str:
        if self.value_type is not ValueType.LIST:
            return feature.reader.get_text(self.key)
        if self.separator == " ":
            return " ".join(feature.reader.get_tokens(self.key))
        return self.separator.join(feature.reader.get_tokens(self.key, self.separator.strip()))

    def parse_value(self, text: str) -> object:
        """Return a number where one is expected. The airport file's reader rejects any other text."""
        digits = text.removeprefix("-").replace(".", "", 1)
        if self.value_type is ValueType.NUMBER and digits.isdecimal() and len(digits) < 16:
            return float(text) if "." in text else int(text)
        return text


_NAME = PropertySpec("name", "Name", 16)
KIND_LABELS = {
    "taxiway": "Taxiway",
    "stand": "Stand",
    "holding_point": "Holding point",
    "area": "Control area",
    "standard_route": "Standard route",
    "sid": "SID",
    "configuration": "Runway configuration",
    "dependency": "Runway dependency",
}
PROPERTY_SPECS: dict[str, tuple[PropertySpec, ...]] = {
    "stand": (_NAME, PropertySpec("aliases", "Other names", 16, ValueType.LIST, "such as 12; G12", separator="; ")),
    "holding_point": (_NAME,),
    "area": (
        _NAME,
        PropertySpec("priority", "Priority in overlaps", 8, ValueType.NUMBER, "by name"),
        PropertySpec("runways", "Departure runways", 16, ValueType.LIST, "all"),
    ),
    "standard_route": (
        _NAME,
        PropertySpec("runways", "To runways", 12, ValueType.LIST),
        PropertySpec("stands", "From stands, such as B*", 16, ValueType.LIST, "all"),
        PropertySpec("entry", "Entry taxiway", 12, placeholder="full length"),
        PropertySpec("via", "Via taxiways", 16, ValueType.LIST, "as clicked"),
    ),
    "sid": (
        _NAME,
        PropertySpec("heading_deg", "Initial heading, °", 6, ValueType.NUMBER),
        PropertySpec("group", "Group", 16, placeholder="none"),
    ),
    "configuration": (
        _NAME,
        PropertySpec("departure_runways", "Departure runways", 12, ValueType.LIST),
        PropertySpec("arrival_runways", "Arrival runways", 12, ValueType.LIST),
        PropertySpec("sids", "SID changes", 28, ValueType.LIST, "such as OLD1A=NEW1B"),
    ),
    "dependency": (
        PropertySpec("runways", "Two runways", 12, ValueType.LIST),
        PropertySpec("dependency", "Dependency", 14, choices=DEPENDENCY_TYPES),
    ),
}


def build_fields(features: Sequence[EditableFeature]) -> tuple[FormField, ...]:
    """Return the fields of `features`, which have one kind. Only taxiways are edited several at a time."""
    if features and features[0].kind == "taxiway":
        return _build_taxiway_fields(features)
    if len(features) != 1:
        return ()
    return tuple(
        FormField(spec.key, spec.label, spec.format_value(features[0]), spec.width, spec.choices, spec.placeholder)
        for spec in PROPERTY_SPECS[features[0].kind]
    )


def apply_values(document: AirportDocument, features: Sequence[EditableFeature], values: FormValues) -> AirportDocument:
    """Return `document` with `values`, which holds only the changed fields of `features`."""
    if features[0].kind == "taxiway":
        return _apply_taxiway_values(document, features, values)
    specs = [spec for spec in PROPERTY_SPECS[features[0].kind] if spec.key in values]
    properties = {spec.key: spec.parse_value(values[spec.key]) for spec in specs}
    return document.put_features([features[0].replace_properties(**properties)])


def _build_taxiway_fields(links: Sequence[EditableFeature]) -> tuple[FormField, ...]:
    names = {"" if is_generated(link.name) else link.name for link in links}
    axis = _compute_axis(links)
    labels = _format_directions(axis)
    directions = {labels[not _is_along(part, axis)] if link.reader.get_flag("one_way") else _TWO_WAY
                  for link in links for part in link.parts}  # fmt: skip
    codes = {link.reader.get_text("wingspan_code").upper() or _ANY_WINGSPAN for link in links}
    return (
        FormField("name", "Name", min(names), 8, placeholder="unnamed")
        if len(names) == 1
        else FormField("name", "Name", "", 8, placeholder=MIXED_VALUE),
        _build_choice_field("direction", "Direction", directions, 19, (_TWO_WAY, *labels)),
        _build_choice_field("wingspan_code", "Largest wingspan code", codes, 8, (_ANY_WINGSPAN, *WINGSPAN_CODES)),
    )


def _build_choice_field(name: str, label: str, values: set[str], width: int, choices: tuple[str, ...]) -> FormField:
    if len(values) > 1:
        return FormField(name, label, MIXED_VALUE, width, (MIXED_VALUE, *choices))
    return FormField(name, label, min(values), width, choices)


def _apply_taxiway_values(
    document: AirportDocument, links: Sequence[EditableFeature], values: FormValues
) -> AirportDocument:
    if code := values.get("wingspan_code"):
        links = [link.replace_properties(wingspan_code=None if code == _ANY_WINGSPAN else code) for link in links]
    if direction := values.get("direction"):
        links = [link.replace_properties(one_way=direction != _TWO_WAY) for link in links]
    if direction and direction != _TWO_WAY:
        axis = _compute_axis(links)
        is_forward = direction == _format_directions(axis)[0]
        links = [
            link.replace_parts([part if _is_along(part, axis) == is_forward else part[::-1] for part in link.parts])
            for link in links
        ]
    document = document.put_features(links)
    return rename_taxiways(document, links, values["name"]) if "name" in values else document


def _compute_axis(links: Sequence[EditableFeature]) -> Point:
    """Return the vector between the extreme ends of `links`. It does not depend on their directions."""
    ends = [part[end] for link in links for part in link.parts for end in (0, -1)]
    extremes = [(min(ends), max(ends)), (min(ends, key=lambda end: end[::-1]), max(ends, key=lambda end: end[::-1]))]
    vectors = [(last[0] - first[0], last[1] - first[1]) for first, last in extremes]
    return max(vectors, key=lambda vector: vector[0] ** 2 + vector[1] ** 2)


def _is_along(line: Sequence[Point], axis: Point) -> bool:
    return (line[-1][0] - line[0][0]) * axis[0] + (line[-1][1] - line[0][1]) * axis[1] >= 0


def _format_directions(axis: Point) -> tuple[str, str]:
    """Return the labels of one-way traffic along and against `axis`."""
    index = round(compute_bearing_deg((0.0, 0.0), axis) / 45)
    return f"One-way to {_COMPASS_POINTS[index % 8]}", f"One-way to {_COMPASS_POINTS[(index + 4) % 8]}"
