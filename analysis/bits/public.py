"""Finds the bits that public data explains: those that equal the same XOR of public bits in every trace.

That covers copies of a ciphertext in any layout, and the flips between two of them.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.bits.statistics import Words
from leakbench.base.ciphers import Bytes

SPARE_TRACES = 512  # beyond one for each public bit; every one of them must agree
MOST_PUBLIC_BITS = 4096


def public_bits(words: Words, public: Bytes) -> Words:
    """Return a mask for each event. `words` is (events, traces), and `public` (traces, bytes).

    A bit that never changes is left out, so that a rare change of it is still tested.
    """
    # Taking away the first trace removes the constant term.
    known, changes = public[1:] ^ public[0], np.ascontiguousarray((words[:, 1:] ^ words[:, :1]).T)
    known = known[:, known.any(axis=0)][:, : MOST_PUBLIC_BITS // 8]
    explained = np.zeros(len(words), np.uint32)
    if len(known) - 8 * known.shape[1] < SPARE_TRACES:
        return explained
    events, left = np.arange(len(words)), np.bitwise_or.reduce(changes, axis=0)
    for traces in _cancelling_sets(known):
        left &= ~np.bitwise_xor.reduce(changes[traces], axis=0)
        # Most events fail at once, and need no further work.
        if 2 * np.count_nonzero(left) <= len(left):
            events, changes, left = events[left != 0], changes[:, left != 0], left[left != 0]
        if not len(left):
            break
    explained[events] = left
    return explained


def _cancelling_sets(known: Bytes) -> Iterator[NDArray[np.intp]]:
    """Yield a basis of the sets of rows whose XOR is zero, by Gaussian elimination."""
    pivots: dict[int, tuple[int, int]] = {}  # by its highest bit: a sum, and the rows in it
    for index, row in enumerate(known):
        total, rows = int.from_bytes(row.tobytes()), 1 << index
        while pivot := pivots.get(total.bit_length()):
            total, rows = total ^ pivot[0], rows ^ pivot[1]
        if total:
            pivots[total.bit_length()] = total, rows
        else:
            packed = np.frombuffer(rows.to_bytes(index // 8 + 1, "little"), np.uint8)
            yield np.flatnonzero(np.unpackbits(packed, bitorder="little"))
