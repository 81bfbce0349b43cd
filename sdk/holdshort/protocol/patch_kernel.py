# cython: boundscheck=True
"""The comparison of two documents. Compiled, because one change can move the times of every row of a board."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from functools import cache
from typing import Any

import cython
from msgspec import UNSET, Struct, to_builtins
from msgspec.structs import astuple


def compute_patch(old: Any, new: Any) -> Any:
    """Return the `Patch` between the JSON forms of two dicts or structs, which is empty if they are equal."""
    return _compare_items(_index_object(old), _index_object(new))


@cython.cfunc
def _compare_items(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    patch: dict[str, Any] = {}
    for name, new_item in new.items():
        old_item = old.get(name, UNSET)
        if old_item is new_item or old_item == new_item:
            continue
        is_list: cython.bint = isinstance(new_item, (list, tuple))
        new_items: Any = _index_list(new_item) if is_list else _index_object(new_item)
        old_items: Any = None if new_items is None else _index_list(old_item) if is_list else _index_object(old_item)
        if old_items is None:
            patch.setdefault("set", {})[name] = new_item
        else:
            patch.setdefault("patch", {})[name] = _compare_items(old_items, new_items)
    if list(old) != list(new):
        patch["keys"] = list(new)
    return patch


@cython.cfunc
def _index_object(value: Any) -> Any:
    """Return the members by name if `value` is encoded as an object, and otherwise None."""
    if isinstance(value, dict):
        return value
    if not isinstance(value, Struct):
        return None
    if not _encodes_all_fields(type(value)):
        return _index_object(to_builtins(value))
    # A shallow copy is much faster, because most nested values are unchanged.
    names: tuple[str, ...] = value.__struct_fields__
    members: tuple[Any, ...] = astuple(value)
    return {names[index]: members[index] for index in range(len(members)) if members[index] is not UNSET}


@cython.cfunc
def _index_list(value: Any) -> Any:
    """Return the items by key if `value` is a list of objects with distinct keys, and otherwise None."""
    if not isinstance(value, (list, tuple)):
        return None
    items = {}
    for item in value:
        key = item.get("key") if isinstance(item, dict) else getattr(item, "key", None)
        if not isinstance(key, str) or key in items:
            return None
        items[key] = item
    return items


@cache
def _encodes_all_fields(struct_type: Any) -> bool:
    """Return whether `struct_type` is encoded as an object of exactly its fields, unless one is `UNSET`."""
    config = struct_type.__struct_config__
    is_renamed = struct_type.__struct_fields__ != struct_type.__struct_encode_fields__
    return not (config.omit_defaults or config.array_like or config.tag or is_renamed)
