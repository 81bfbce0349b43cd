"""Serialised form of a compiled forest: flat arrays that are validated before evaluation."""

import struct
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from holdshort.errors import InputError

IndexArray = NDArray[np.intp]

MAX_LEAVES = 64
"""A tree's leaves are the bits of one machine word."""
MAX_NODES = 2_000_000
MAX_FEATURES = 4096
"""The kernel copies a single row to a stack array of this length."""
MAX_LEAF_SUM = 1e9
"""Keeps the fixed-point unit under 1e-9, and a predicted time within the range of a date."""
CUTS_PER_COLUMN = 127
"""The kernel compares int8 values, so a feature with more cuts takes several columns."""
MAX_KERNEL_BYTES = 512 * 2**20
"""Ten thousand small trees on 80 features take 200 MB at most."""

_SIGNATURE = b"HSFOREST1"
_STORED_DTYPES = ("<u4", "<f8", "<u4", "<u4", "?", "<u4", "<f8")
_LENGTHS_STRUCT = struct.Struct(f"<{len(_STORED_DTYPES)}I")
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class TreeLevel:
    """The nodes at one depth of every tree: the left children of the level above, then the right ones."""

    splits: IndexArray
    """Indexes of the split nodes within the level."""
    leaves: IndexArray
    """Indexes of the leaf nodes within the level."""


@dataclass(frozen=True)
class NodePositions:
    """Positions of splits and leaves, with each tree's leaves numbered from left to right."""

    split_tree: IndexArray
    split_first: IndexArray
    split_left_count: IndexArray
    leaf_tree: IndexArray
    leaf_index: IndexArray


@dataclass(frozen=True)
class ForestTables:
    """Each feature is cut into bins: bin `i` holds the values above cut `i - 1` and up to cut `i`.

    With `n` cuts in all, a split goes left if its test holds. Test `i` is "at most cut `i`", test `n + i`
    is "at most cut `i`, or missing", and test `2n + i` is "in a bin of set `i`".
    """

    cut_counts: IndexArray
    cuts: NDArray[np.float64]
    """Concatenated by feature. Each feature's cuts increase strictly and end with infinity."""
    set_sizes: IndexArray
    set_bins: IndexArray
    is_split: NDArray[np.bool_]
    """One flag per node, in level order. `tests` and `values` use the same order."""
    tests: IndexArray
    values: NDArray[np.float64]

    def to_bytes(self) -> bytes:
        arrays = [getattr(self, field.name) for field in fields(self)]
        body = _SIGNATURE + _LENGTHS_STRUCT.pack(*map(len, arrays))
        body += b"".join(array.astype(dtype).tobytes() for array, dtype in zip(arrays, _STORED_DTYPES, strict=True))
        return body + _compute_checksum(body)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        body, offset = data[:-_CHECKSUM_BYTES], len(_SIGNATURE) + _LENGTHS_STRUCT.size
        _require_condition(len(body) >= offset and body.startswith(_SIGNATURE), "unsupported format signature")
        _require_condition(_compute_checksum(body) == data[-_CHECKSUM_BYTES:], "checksum mismatch")
        lengths = _LENGTHS_STRUCT.unpack_from(body, len(_SIGNATURE))
        sizes = [length * np.dtype(dtype).itemsize for length, dtype in zip(lengths, _STORED_DTYPES, strict=True)]
        _require_condition(offset + sum(sizes) == len(body), f"expected {offset + sum(sizes)} bytes; got {len(body)}")
        _require_condition(max(lengths) <= MAX_NODES, f"array length must be at most {MAX_NODES}; got {max(lengths)}")
        arrays = []
        for length, size, dtype in zip(lengths, sizes, _STORED_DTYPES, strict=True):
            stored_array = np.frombuffer(body, "u1" if dtype == "?" else dtype, length, offset)
            arrays.append(stored_array.astype(np.intp if dtype == "<u4" else dtype))
            offset += size
        return cls(*arrays)

    @property
    def feature_count(self) -> int:
        return len(self.cut_counts)

    @property
    def tree_count(self) -> int:
        return len(self.values) - len(self.tests)

    @cached_property
    def cut_feature(self) -> IndexArray:
        return np.repeat(np.arange(self.feature_count), self.cut_counts)

    @cached_property
    def feature_cuts(self) -> list[slice]:
        return _build_slices(self.cut_counts)

    @cached_property
    def sets(self) -> list[slice]:
        return _build_slices(self.set_sizes)

    @cached_property
    def set_starts(self) -> IndexArray:
        return np.cumsum(self.set_sizes) - self.set_sizes

    @cached_property
    def levels(self) -> list[TreeLevel]:
        levels: list[TreeLevel] = []
        node, width = 0, self.tree_count
        while width:
            _require_condition(len(levels) < MAX_LEAVES, f"tree depth must be less than {MAX_LEAVES}")
            flags = self.is_split[node : node + width]
            _require_condition(len(flags) == width, "is_split is truncated")
            splits = np.flatnonzero(flags)
            levels.append(TreeLevel(splits, np.flatnonzero(~flags)))
            node, width = node + width, 2 * len(splits)
        _require_condition(node == len(self.is_split), "is_split has unreachable nodes")
        return levels

    @cached_property
    def positions(self) -> NodePositions:
        left_counts: list[IndexArray] = []
        counts = np.empty(0, np.intp)
        for level in reversed(self.levels):
            left, right = counts.reshape(2, -1)
            left_counts.insert(0, left)
            counts = np.ones(len(level.splits) + len(level.leaves), np.intp)
            counts[level.splits] = left + right
        tree, first_leaf = np.arange(self.tree_count), np.zeros(self.tree_count, np.intp)
        parts = []
        for level, left in zip(self.levels, left_counts, strict=True):
            leaves = tree[level.leaves], first_leaf[level.leaves]
            tree, first_leaf = tree[level.splits], first_leaf[level.splits]
            parts.append((tree, first_leaf, left, *leaves))
            tree, first_leaf = np.concatenate([tree, tree]), np.concatenate([first_leaf, first_leaf + left])
        return NodePositions(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def width(self) -> int:
        """Bits in a tree's mask: 8, 16, 32 or 64."""
        return max(8, 1 << int(self.positions.leaf_index.max()).bit_length())

    def __post_init__(self) -> None:
        """Raise `InputError` if the kernel could index out of bounds or exceed the size limits."""
        cut_count, feature_count = len(self.cuts), self.feature_count
        _require_condition(
            0 < feature_count <= MAX_FEATURES and self.cut_counts.min() > 0,
            f"cut_counts must have 1 to {MAX_FEATURES} positive entries",
        )
        _require_condition(self.cut_counts.sum() == cut_count, f"cut_counts must sum to {cut_count}")
        last_indexes = np.cumsum(self.cut_counts) - 1
        is_increasing = np.append(self.cuts[1:] > self.cuts[:-1], True)
        is_increasing[last_indexes] = self.cuts[last_indexes] == np.inf
        _require_condition(is_increasing.all(), "each feature's cuts must increase strictly and end with infinity")
        _require_condition(
            self.set_sizes.all() and self.set_sizes.sum() == len(self.set_bins),
            f"set_sizes must be positive and sum to {len(self.set_bins)}",
        )
        _require_condition((self.set_bins < cut_count).all(), f"set_bins must be less than {cut_count}")
        bin_features = self.cut_feature[self.set_bins]
        _require_condition(
            (bin_features == np.repeat(bin_features[self.set_starts], self.set_sizes)).all(),
            "the bins of a set must belong to one feature",
        )
        _require_condition(
            (bin_features == self.cut_feature[self.set_bins - 1]).all() and self.set_bins.all(),
            "a set must not contain a feature's first bin",
        )
        _require_condition((self.tests < 2 * cut_count + len(self.set_sizes)).all(), "a test index is out of range")
        _require_condition(
            self.tree_count > 0 and self.is_split.sum() == len(self.tests),
            "there must be at least one tree, and one test per split",
        )
        _require_condition(
            len(self.is_split) == len(self.tests) + len(self.values),
            "is_split must have one entry per test and leaf value",
        )
        magnitudes = np.abs(self.values)
        _require_condition(
            (magnitudes <= MAX_LEAF_SUM).all() and magnitudes.sum() <= MAX_LEAF_SUM,
            f"the absolute leaf values must sum to at most {MAX_LEAF_SUM:g}",
        )
        _require_condition(self.width <= MAX_LEAVES, f"a tree has more than {MAX_LEAVES} leaves")
        mask_bytes = (cut_count + feature_count) * (self.tree_count * self.width // 8 + 136)
        max_column_count = 2 * (cut_count // CUTS_PER_COLUMN + feature_count) + len(self.set_sizes)
        column_bytes = max_column_count * (int(self.cut_counts.max()) + 1)
        required_bytes = mask_bytes + column_bytes + 8 * self.tree_count * self.width
        _require_condition(
            required_bytes <= MAX_KERNEL_BYTES,
            f"too much memory: {required_bytes} bytes; the limit is {MAX_KERNEL_BYTES}",
        )


def _build_slices(sizes: IndexArray) -> list[slice]:
    ends = np.cumsum(sizes)
    return list(map(slice, (ends - sizes).tolist(), ends.tolist(), strict=False))


def _compute_checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _require_condition(condition: object, message: str) -> None:
    if not condition:
        raise InputError(f"invalid forest tables: {message}")
