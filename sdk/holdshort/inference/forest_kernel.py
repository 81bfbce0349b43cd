# cython: infer_types=True
"""Forest evaluation: a bitmask algorithm for single rows, and a branch-free traversal for blocks of rows.

Both add fixed-point leaf values, so a row's result is bit-identical in any batch. Indexes are unchecked: they come
from a `ForestLayout`, which only validated tables produce. A block releases the GIL, so it allocates its own
scratch memory. A single row holds the GIL and runs no Python code, so threads can share the forest's.
"""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.cpython.buffer import PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Malloc
from cython.cimports.libc.stdint import int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from numpy.typing import ArrayLike, NDArray

from holdshort.errors import InputError
from holdshort.inference.forest_layout import ForestLayout
from holdshort.inference.regressor import Regressor, validate_rows

# Two 128-bit vectors of int8, which the baseline instruction sets of x86-64 and Arm both have.
_BLOCK_ROWS = cython.declare(cython.const[cython.Py_ssize_t], 32)
# A block costs about as much as this many single rows.
_MIN_BLOCK_ROWS = cython.declare(cython.const[cython.Py_ssize_t], 12)

# Multiplying a de Bruijn sequence by each power of two gives distinct top six bits.
_DE_BRUIJN_SEQUENCE = cython.declare(cython.const[uint64_t], 0x03F79D71B4CB0A89)
_BIT_INDEXES = cython.declare(uint8_t[64])
for _bit_index in range(64):
    _BIT_INDEXES[(_DE_BRUIJN_SEQUENCE << cython.cast(cython.int, _bit_index)) >> 58] = _bit_index

# Sixteen copies of each int8 value. Baseline x86-64 loads them in one instruction, but broadcasts in four.
_REPEATED_BYTES = cython.declare(int8_t[2048])
for _byte_index in range(2048):
    _REPEATED_BYTES[_byte_index] = _byte_index // 16

_NDARRAY = cython.declare(object, np.ndarray)
_FLOAT64 = cython.declare(object, np.dtype(np.float64))
# A sparse mask's entry takes about as long to apply as this many bytes of a dense one, and its loop as 12 entries.
_SPARSE_ENTRY_COST_BYTES = 36


@cython.cclass
class ForestKernel:
    _feature_count: cython.Py_ssize_t
    _tree_count: cython.Py_ssize_t
    _first_step: cython.Py_ssize_t
    _cuts: cython.double[::1]
    _cut_starts: int32_t[::1]
    _column_features: int32_t[::1]
    # Added to a bin, it gives the index in `_column_values`.
    _column_offsets: int64_t[::1]
    _column_values: int8_t[::1]
    _split_starts: int32_t[::1]
    _split_columns: int32_t[::1]
    _split_thresholds: int8_t[::1]
    _split_first_leaves: int8_t[::1]
    _split_left_counts: int8_t[::1]
    _leaf_values: int64_t[:, ::1]
    _unit: cython.double
    _has_masks: cython.bint
    _masks: uint8_t[:, ::1]
    _mask_rows: int32_t[::1]
    _row_bins: cython.Py_ssize_t[::1]
    _sparse_starts: int32_t[::1]
    _sparse_words: uint32_t[:, ::1]

    def __init__(self, layout: ForestLayout) -> None:
        self._cuts, self._cut_starts = layout.cuts, layout.cut_starts
        self._column_features, self._column_values = layout.column_features, layout.column_values
        self._column_offsets = np.delete(layout.column_starts, -1) - layout.cut_starts[layout.column_features]
        self._split_starts, self._split_columns = layout.split_starts, layout.split_columns
        self._split_thresholds = layout.split_thresholds
        self._split_first_leaves, self._split_left_counts = layout.split_first_leaves, layout.split_left_counts
        self._leaf_values, self._unit = layout.leaf_values, layout.unit
        self._feature_count, self._tree_count = len(layout.cut_starts) - 1, len(layout.leaf_values)
        self._row_bins = np.empty(2 * self._feature_count, np.intp)
        self._first_step = 1 << int(np.diff(layout.cut_starts).max() - 1).bit_length() >> 1

    def predict_one(self, row: Sequence[float] | NDArray[np.float64]) -> float:
        values = cython.declare(cython.double[4096])  # `MAX_FEATURES`
        try:
            _copy_row(row, values, self._feature_count)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"row must be a sequence of {self._feature_count} numbers") from error
        return self._evaluate_row(values)

    def predict(self, rows: ArrayLike) -> NDArray[np.float64]:
        matrix: cython.const[cython.double][:, ::1] = validate_rows(rows, self._feature_count)
        row_count: cython.Py_ssize_t = matrix.shape[0]
        predictions = np.empty(row_count)
        output: cython.double[::1] = predictions
        start: cython.Py_ssize_t = 0
        while row_count - start >= _MIN_BLOCK_ROWS:
            block_row_count: cython.Py_ssize_t = min(_BLOCK_ROWS, row_count - start)
            self._evaluate_block(cython.address(matrix[start, 0]), block_row_count, cython.address(output[start]))
            start += block_row_count
        for index in range(start, row_count):
            output[index] = self._evaluate_row(cython.address(matrix[index, 0]))
        return predictions

    @cython.cfunc
    @cython.final
    @cython.exceptval(check=False)
    def _find_bins(self, row: cython.p_const_double, bins: cython.p_Py_ssize_t) -> cython.void:
        """Set each feature's bin: the index in `_cuts` of its first cut that is at least its value, or its end for NaN.

        The binary searches advance together, so that the CPU overlaps their loads.
        """
        cuts: cython.p_double = cython.address(self._cuts[0])
        starts: cython.pointer[int32_t] = cython.address(self._cut_starts[0])
        feature_count: cython.Py_ssize_t = self._feature_count
        step: cython.Py_ssize_t = self._first_step
        for feature in range(feature_count):
            bins[feature] = starts[feature + (row[feature] != row[feature])]
        while step:
            for feature in range(feature_count):
                # The last cut is infinite, so a probe that is clamped to it never advances.
                index: cython.Py_ssize_t = bins[feature] + step
                probe: cython.Py_ssize_t = min(index, starts[feature + 1])
                bins[feature] = index if cuts[probe - 1] < row[feature] else bins[feature]
            step >>= 1

    @cython.cfunc
    @cython.final
    def _build_masks(self) -> cython.int:
        """For each bin of each feature, set the bits of the leaves that the bin's right branches exclude.

        Reading the masks is the main cost, so a bin with few right branches lists (word index, bits) instead.
        """
        leaf_count: cython.Py_ssize_t = self._leaf_values.shape[1]
        # Padding lets the last tree be read as a 64-bit word, and keeps rows a multiple of 128.
        byte_count: cython.Py_ssize_t = (self._tree_count * leaf_count // 8 + 7 + 127) & -128
        branch_counts = self._count_right_branches()
        max_sparse_count = max(byte_count // _SPARSE_ENTRY_COST_BYTES - 12, 0) if leaf_count <= 32 else 0
        is_dense = branch_counts > max_sparse_count
        # Row 0 is scratch memory for the merged masks.
        masks: uint8_t[:, ::1] = np.zeros((1 + np.count_nonzero(is_dense), byte_count), np.uint8)
        mask_rows: int32_t[::1] = np.cumsum(is_dense, dtype=np.int32) * is_dense
        starts = np.cumulative_sum(branch_counts * ~is_dense, dtype=np.int32, include_initial=True)
        sparse_words: uint32_t[:, ::1] = np.zeros((starts[len(starts) - 1], 2), np.uint32)
        sparse_starts: int32_t[::1] = starts
        sparse_ends: int32_t[::1] = starts.copy()
        split: cython.Py_ssize_t
        bin_index: cython.Py_ssize_t
        for tree in range(self._tree_count):
            for split in range(self._split_starts[tree], self._split_starts[tree + 1]):
                feature: cython.Py_ssize_t = self._column_features[self._split_columns[split]]
                left_leaves: uint64_t = (cython.cast(uint64_t, 1) << self._split_left_counts[split]) - 1
                left_leaves <<= self._split_first_leaves[split]
                for bin_index in range(self._cut_starts[feature], self._cut_starts[feature + 1] + 1):
                    if not self._is_right_branch(split, bin_index):
                        continue
                    mask: cython.Py_ssize_t = feature + bin_index
                    if mask_rows[mask]:
                        address: cython.pointer[uint8_t] = cython.address(
                            masks[mask_rows[mask], tree * leaf_count // 8]
                        )
                        word: uint64_t = _read_word(address) | left_leaves
                        memcpy(address, cython.address(word), 8)
                    else:
                        sparse_words[sparse_ends[mask], 0] = tree * leaf_count // 32
                        sparse_words[sparse_ends[mask], 1] = left_leaves << (tree * leaf_count % 32)
                        sparse_ends[mask] += 1
        # Only code that holds the GIL reads the masks, so a second thread can replace them with an equal copy.
        self._sparse_starts, self._sparse_words = sparse_starts, sparse_words
        self._masks, self._mask_rows, self._has_masks = masks, mask_rows, True
        return 0

    @cython.cfunc
    @cython.final
    def _count_right_branches(self) -> NDArray[np.int32]:
        """Return the number of splits that go right in each bin of each feature."""
        branch_counts = np.zeros(self._cuts.shape[0] + self._feature_count, np.int32)
        counts: int32_t[::1] = branch_counts
        bin_index: cython.Py_ssize_t
        for split in range(self._split_columns.shape[0]):
            feature: cython.Py_ssize_t = self._column_features[self._split_columns[split]]
            for bin_index in range(self._cut_starts[feature], self._cut_starts[feature + 1] + 1):
                counts[feature + bin_index] += self._is_right_branch(split, bin_index)
        return branch_counts

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.exceptval(check=False)
    def _is_right_branch(self, split: cython.Py_ssize_t, bin_index: cython.Py_ssize_t) -> cython.bint:
        value: int8_t = self._column_values[self._column_offsets[self._split_columns[split]] + bin_index]
        return value > self._split_thresholds[split]

    @cython.cfunc
    @cython.final
    def _evaluate_row(self, row: cython.p_const_double) -> cython.double:
        """In the OR of the masks of the row's bins, each tree's lowest clear bit is its exit leaf."""
        if not self._has_masks:
            self._build_masks()
        bins: cython.p_Py_ssize_t = cython.address(self._row_bins[0])
        excluded: cython.pointer[uint8_t] = cython.address(self._masks[0, 0])
        self._find_bins(row, bins)
        self._merge_dense_masks(bins, excluded)
        if self._sparse_words.shape[0]:
            self._apply_sparse_masks(bins, cython.cast(cython.pointer[uint32_t], excluded))
        tree_bytes: cython.Py_ssize_t = self._leaf_values.shape[1] // 8
        total: int64_t = 0
        for tree in range(self._tree_count):
            # No split excludes a tree's last leaf, so the bits of later trees in `word` have no effect.
            word: uint64_t = _read_word(excluded + tree * tree_bytes)
            total += self._leaf_values[tree, _BIT_INDEXES[((~word & (word + 1)) * _DE_BRUIJN_SEQUENCE) >> 58]]
        return total * self._unit

    @cython.cfunc
    @cython.final
    @cython.exceptval(check=False)
    def _merge_dense_masks(self, bins: cython.p_Py_ssize_t, excluded: cython.pointer[uint8_t]) -> cython.void:
        """Merge 128 bytes at a time, which fit in registers, of up to 12 masks, which the CPU can prefetch."""
        words = cython.declare(uint64_t[16])
        offsets: cython.p_Py_ssize_t = bins + self._feature_count
        byte_count: cython.Py_ssize_t = self._masks.shape[1]
        mask_count: cython.Py_ssize_t = self._feature_count
        first: cython.Py_ssize_t
        start: cython.Py_ssize_t
        word: cython.Py_ssize_t
        for feature in range(self._feature_count):
            offsets[feature] = self._mask_rows[feature + bins[feature]] * byte_count
        # An offset of 0 merges `excluded` with itself. Removing those costs more than one short merge.
        if byte_count > 128:
            mask_count = 0
            for feature in range(self._feature_count):
                offsets[mask_count] = offset = offsets[feature]
                mask_count += offset != 0
        memset(excluded, 0, byte_count)
        for first in range(0, mask_count, 12):
            for start in range(0, byte_count, 128):
                memcpy(words, excluded + start, 128)
                for index in range(first, min(first + 12, mask_count)):
                    source = cython.cast(cython.pointer[uint64_t], excluded + offsets[index] + start)
                    for word in range(16):
                        words[word] |= source[word]
                memcpy(excluded + start, words, 128)

    @cython.cfunc
    @cython.final
    @cython.exceptval(check=False)
    def _apply_sparse_masks(self, bins: cython.p_Py_ssize_t, excluded: cython.pointer[uint32_t]) -> cython.void:
        words: cython.pointer[uint32_t] = cython.address(self._sparse_words[0, 0])
        entry: cython.Py_ssize_t
        for feature in range(self._feature_count):
            mask: cython.Py_ssize_t = feature + bins[feature]
            for entry in range(self._sparse_starts[mask], self._sparse_starts[mask + 1]):
                excluded[words[2 * entry]] |= words[2 * entry + 1]

    @cython.cfunc
    @cython.final
    def _evaluate_block(
        self, rows: cython.p_const_double, row_count: cython.Py_ssize_t, output: cython.p_double
    ) -> cython.int:
        """Each row holds the first leaf of its current subtree, and a right branch skips that split's left leaves."""
        byte_count: cython.Py_ssize_t = (self._column_features.shape[0] + 1) * _BLOCK_ROWS
        bins: cython.p_Py_ssize_t = cython.cast(
            cython.p_Py_ssize_t, _allocate_bytes(8 * self._feature_count + byte_count)
        )
        leaves: cython.pointer[int8_t] = cython.cast(cython.pointer[int8_t], bins + self._feature_count)
        columns: cython.pointer[int8_t] = leaves + _BLOCK_ROWS
        memset(leaves, 0, byte_count)
        for lane in range(row_count):
            self._find_bins(rows + lane * self._feature_count, bins)
            self._fill_lane(bins, columns + lane)
        totals = cython.declare(int64_t[32])
        memset(totals, 0, cython.sizeof(totals))
        with cython.nogil:
            for tree in range(self._tree_count):
                self._find_leaves(tree, columns, leaves)
                for lane in range(_BLOCK_ROWS):
                    totals[lane] += self._leaf_values[tree, leaves[lane]]
        for lane in range(row_count):
            output[lane] = totals[lane] * self._unit
        PyMem_Free(bins)
        return 0

    @cython.cfunc
    @cython.final
    @cython.exceptval(check=False)
    def _fill_lane(self, bins: cython.p_Py_ssize_t, lane: cython.pointer[int8_t]) -> cython.void:
        features: cython.pointer[int32_t] = cython.address(self._column_features[0])
        offsets: cython.pointer[int64_t] = cython.address(self._column_offsets[0])
        values: cython.pointer[int8_t] = cython.address(self._column_values[0])
        for column in range(self._column_features.shape[0]):
            lane[column * _BLOCK_ROWS] = values[offsets[column] + bins[features[column]]]

    @cython.cfunc
    @cython.final
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_leaves(
        self, tree: cython.Py_ssize_t, columns: cython.pointer[int8_t], output: cython.pointer[int8_t]
    ) -> cython.void:
        leaves = cython.declare(int8_t[32])
        memset(leaves, 0, _BLOCK_ROWS)
        split: cython.Py_ssize_t
        for split in range(self._split_starts[tree], self._split_starts[tree + 1]):
            values: cython.pointer[int8_t] = columns + self._split_columns[split] * _BLOCK_ROWS
            thresholds: cython.pointer[int8_t] = _REPEATED_BYTES + 16 * self._split_thresholds[split]
            first_leaves: cython.pointer[int8_t] = _REPEATED_BYTES + 16 * self._split_first_leaves[split]
            left_counts: cython.pointer[int8_t] = _REPEATED_BYTES + 16 * self._split_left_counts[split]
            for lane in range(16):
                leaves[lane] += left_counts[lane] & -(
                    (leaves[lane] == first_leaves[lane]) & (values[lane] > thresholds[lane])
                )
            for lane in range(16):
                leaves[16 + lane] += left_counts[lane] & -(
                    (leaves[16 + lane] == first_leaves[lane]) & (values[16 + lane] > thresholds[lane])
                )
        memcpy(output, leaves, _BLOCK_ROWS)


def sum_predictions(
    forest: Regressor, rows: ArrayLike, row_counts: cython.const[cython.Py_ssize_t][::1]
) -> NDArray[np.float64]:
    """Return the sum of the predictions, each at least 0, for consecutive groups of `row_counts` rows."""
    predictions: cython.double[::1] = forest.predict(rows)
    sums = np.zeros(row_counts.shape[0])
    output: cython.double[::1] = sums
    start: cython.Py_ssize_t = 0
    for group in range(row_counts.shape[0]):
        if not 0 <= row_counts[group] <= predictions.shape[0] - start:
            raise InputError(f"row_counts must be non-negative and sum to at most {predictions.shape[0]}")
        for index in range(start, start + row_counts[group]):
            output[group] += max(predictions[index], 0.0)
        start += row_counts[group]
    return sums


@cython.cfunc
def _allocate_bytes(byte_count: cython.Py_ssize_t) -> cython.p_void:
    address: cython.p_void = PyMem_Malloc(byte_count)
    if not address:
        raise MemoryError
    return address


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _read_word(address: cython.pointer[uint8_t]) -> uint64_t:
    """Read an unaligned word. The supported CPUs are little-endian."""
    word: uint64_t = 0
    memcpy(cython.address(word), address, 8)
    return word


@cython.cfunc
def _copy_row(
    row: Sequence[float] | NDArray[np.float64], output: cython.p_double, count: cython.Py_ssize_t
) -> cython.int:
    if type(row) is _NDARRAY and row.dtype is _FLOAT64:  # type: ignore[union-attr]
        # A typed memoryview, or a format string, would take longer to acquire than a small forest takes to evaluate.
        view = cython.declare(Py_buffer)  # type: ignore[name-defined]  # noqa: F821 (a Cython built-in)
        PyObject_GetBuffer(row, cython.address(view), PyBUF_STRIDES)
        is_copyable: cython.bint = view.ndim == 1 and view.shape[0] == count and view.strides[0] == 8
        if is_copyable:
            memcpy(output, view.buf, 8 * count)
        PyBuffer_Release(cython.address(view))
        if is_copyable:
            return 0
    items = tuple(row)
    if len(items) != count:
        raise ValueError(f"expected {count} values; got {len(items)}")
    for index in range(count):
        output[index] = items[index]
    return 0
