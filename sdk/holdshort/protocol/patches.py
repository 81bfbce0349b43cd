"""Patches between two JSON documents, as the event stream sends them."""

from typing import Any, TypedDict


class Patch(TypedDict, total=False):
    """The changes to an object, or to a list whose items are addressed by their `key`."""

    set: dict[str, Any]
    """Items that are new or replaced."""
    patch: dict[str, Patch]
    """Items that are changed in part."""
    keys: list[str]
    """All remaining names or keys in order, if an item was added, removed or moved."""


def apply_patch(container: Any, patch: Patch) -> Any:
    """Return a copy of `container` with `patch` applied. Unchanged items are shared."""
    items = container if isinstance(container, dict) else {item["key"]: item for item in container}
    items = items | patch.get("set", {})
    items |= {name: apply_patch(items[name], item_patch) for name, item_patch in patch.get("patch", {}).items()}
    names = patch.get("keys", items)
    return {name: items[name] for name in names} if isinstance(container, dict) else [items[name] for name in names]
