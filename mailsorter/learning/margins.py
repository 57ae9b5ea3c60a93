"""A linear model with a margin, which moves a weight less the more often it was corrected.

This is AROW (Crammer, Kulesza and Dredze, 2009) kept as two sums for each term and folder, so that
subtracting an example takes its effect back exactly.
"""

import numpy as np

from mailsorter.learning.vectors import Array

MAX_COLUMNS = 4096
_UNIT = 4096.0  # The sums are whole numbers, so their order does not matter.
_SPREAD = np.uint32(0x9E3779B1)
_REGULARITY = 0.15


class Margins:
    """The weights of one term lie side by side, from a hashed place in one table of fixed size.

    A weight is the sum of steps over the sum of squares. It is stored in place of the former, as it is read
    far more often than changed.
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._weights = np.zeros((1 << bits) + MAX_COLUMNS, np.float32)
        self._precisions = np.full_like(self._weights, _UNIT)
        self._rows = np.lib.stride_tricks.sliding_window_view(self._weights, MAX_COLUMNS)

    def places(self, ids: Array) -> Array:
        return ((ids * _SPREAD) >> (32 - self.bits)).astype(np.intp)

    def weights(self, places: Array, columns: int) -> Array:
        """As (terms, columns)."""
        weights: Array = self._rows[places, :columns]
        return weights

    def step_size(self, cells: Array, inputs: Array, loss: float) -> float:
        """How far to part two columns to mend this loss."""
        first, second = ((_UNIT / self._precisions[cells]).reshape(2, -1) @ (inputs * inputs)).tolist()
        return loss / float(first + second + _REGULARITY)

    def apply(self, cells: Array, inputs: Array, step: Array | float, sign: int) -> None:
        """Move towards the first column and away from the second. A `sign` of -1 undoes that."""
        table, precisions = self._weights, self._precisions
        scaled = inputs * (_UNIT * sign)
        moves, squares = np.rint(scaled * step), np.rint(scaled * inputs)
        table[cells] = np.rint(table[cells] * precisions[cells])
        np.add.at(table, cells, np.concatenate([moves, -moves], dtype=np.float32))
        np.add.at(precisions, cells, np.concatenate([squares, squares], dtype=np.float32))
        table[cells] /= precisions[cells]


def cells_of(places: Array, first: Array | int, second: Array | int) -> Array:
    """Where the weights of these terms are for one column, and then for another."""
    return np.concatenate([places + first, places + second])
