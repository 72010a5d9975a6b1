"""Names for the array types that pass between the layers, and a hash of their rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]


def row_hashes(cells: Floats) -> NDArray[np.uint64]:
    """A number for each row, which equal rows share. It is the same in every release."""
    weights = np.random.PCG64(0).random_raw(cells.shape[1]) | np.uint64(1)
    # Round numbers differ only in their high bytes, which a product would lose.
    bits = np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64).byteswap()
    bits *= weights
    bits ^= bits >> np.uint64(29)
    hashes: NDArray[np.uint64] = bits @ weights
    return hashes
