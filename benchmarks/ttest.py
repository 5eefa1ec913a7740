"""`leakbench.tvla` against SCALib's t-test, per CPU-second, on 50,000 traces of 5,000 10-bit samples.

python -m benchmarks.ttest
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scalib.metrics import Ttest

import leakbench
from benchmarks.paired_timing import cpu_seconds
from leakbench._engine import cpu_paths

SHAPE = 50_000, 5_000


def ours(samples: NDArray[Any], labels: NDArray[np.uint8], order: int) -> NDArray[Any]:
    """Besides t, this gives the classic rule, the growth curve, the checks of the traces and the verdict."""
    return leakbench.tvla(samples, labels, order).t


def scalib(samples: NDArray[Any], labels: NDArray[np.uint8], order: int) -> NDArray[Any]:
    test = Ttest(d=order)
    test.fit_u(samples, labels.astype(np.uint16))
    return test.get_ttest()


def reading(samples: NDArray[Any], labels: NDArray[np.uint8], order: int) -> NDArray[Any]:
    """The limit that memory sets: one pass that does next to nothing."""
    return np.bitwise_or.reduce(samples.view(np.uint64), axis=None)


def main() -> None:
    rng = np.random.default_rng(0)
    samples, labels = rng.integers(0, 1024, SHAPE, np.int16), rng.integers(0, 2, SHAPE[0], np.uint8)
    print(f"G samples per CPU-second, median of 9; CPU path {cpu_paths()[0]}")
    print("| Orders | SCALib | leakbench | Ratio | Reading alone | Largest difference in t |")
    for order in (1, 2, 3):
        rivals = {test.__name__: partial(test, samples, labels, order) for test in (ours, scalib, reading)}
        seconds, t = cpu_seconds(rivals, rounds=9)
        rate = {name: samples.size / taken / 1e9 for name, taken in seconds.items()}
        cells = f"{rate['scalib']:.2f} | {rate['ours']:.2f} | {rate['ours'] / rate['scalib']:.1f}"
        print(f"| {order} | {cells} | {rate['reading']:.1f} | {np.abs(t['ours'] - t['scalib']).max():.0e} |")


if __name__ == "__main__":
    main()
