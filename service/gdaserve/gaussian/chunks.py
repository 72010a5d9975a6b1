"""Work on many rows, in chunks that fit the cache, can be cancelled, and may be shared between threads.

BLAS picks the order of its additions by the shape of a product, so a row's last bit would depend on how
many rows come with it. Equal rows have to get equal scores, since a ROC curve counts ties. So rows are
padded to whole tiles, and every product is taken one tile at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.cancellation import checkpoint, thread_pool
from gdaserve.cpus import usable_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")

TILE = 16
CHUNK_NUMBERS = 1 << 17  # the working arrays of a chunk hold about this many
MOST_THREADS = 4
THREADED_NUMBERS = 1 << 21  # smaller work does not repay starting threads


def chunk_rows(width: int, numbers: int = CHUNK_NUMBERS) -> int:
    """How many rows of this width, in whole tiles, hold about so many numbers."""
    return max(1, numbers // (width * TILE)) * TILE


def chunks(total: int, step: int) -> Iterator[slice]:
    """Slices that cover `total` rows. Cancelled work stops between them."""
    for start in range(0, total, step):
        checkpoint()
        yield slice(start, start + step)


def padded(rows: Floats, filler: Floats | float = 0.0) -> Floats:
    """The rows, followed by as many rows of `filler` as complete the last tile."""
    if not (spare := -len(rows) % TILE):
        return np.ascontiguousarray(rows)
    result = np.empty((len(rows) + spare, rows.shape[1]))
    result[: len(rows)], result[len(rows) :] = rows, filler
    return result


def product(rows: Floats, matrices: Floats) -> Floats:
    """`rows @ matrices`, tile by tile if the rows fill several tiles. Both may be stacks."""
    *stack, count, width = rows.shape
    if count <= TILE or count % TILE:
        return rows @ matrices
    tiles = rows.reshape(*stack, count // TILE, TILE, width) @ matrices[..., None, :, :]
    return tiles.reshape(*tiles.shape[:-3], count, tiles.shape[-1])


def threaded_map(work: Callable[[Item], Result], items: Sequence[Item], numbers: int) -> Iterator[Result]:
    """`map(work, items)`, on threads if the work covers enough `numbers`. numpy releases the GIL."""
    threads = min(usable_cpus(), MOST_THREADS) if numbers > THREADED_NUMBERS else 1
    if threads == 1:
        yield from map(work, items)
        return
    with thread_pool(threads) as pool:
        yield from pool.map(work, items)
