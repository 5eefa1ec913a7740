"""A bench in NumPy whose traces leak the key, so that campaigns can be tested without a compiler."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np

from leakbench.captures.bench import Bench, BenchInfo, Outcome
from leakbench.captures.boards import find_board
from leakbench.captures.build import Build
from leakbench.captures.campaign import Campaign
from leakbench.captures.catalogue import find_cipher
from leakbench.captures.randomness import random_rows


class ToyBench(Bench):
    def __init__(self, target, settings):
        self.build = Build(
            target=target,
            cipher=find_cipher("paef-forkskinny-64-192"),
            board=find_board("stm32f1"),
            path=Path(),
            sha256=f"hash of {target}",
            tool="none",
            flags=(),
            directions=("encrypt",),
        )
        self.info = BenchInfo("simulated", scale=0.5, settings={"noise": settings.noise})
        self._faults = settings.bench_option

    def run(self, operations, *, record=False):
        indices = operations.indices
        output = self.build.cipher.model.encrypt(
            operations.key, operations.nonce, operations.ad, operations.data
        )
        output[indices == self._faults.get("wrong_at")] ^= 1
        samples = random_rows(operations.seed, "noise", indices, 96).astype(np.int16)
        samples[:, :16] += operations.key
        dropped = indices % self._faults["drop_every"] == 1 if "drop_every" in self._faults else None
        return Outcome(output, np.ones(len(indices), bool), np.full(len(indices), 96), samples, dropped)


class SmallBatches(Campaign):
    def batch_size(self):
        return 50


@contextmanager
def open_toy_campaign(target, settings):
    yield SmallBatches(ToyBench(target, settings), settings)
