"""The operations that an exact timing check compares: public inputs fixed, secrets varied."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leakbench.captures.bench import Bench
from leakbench.captures.plans import Inputs, Plan
from leakbench.captures.randomness import random_rows
from leakbench.captures.settings import Settings
from leakbench.captures.workload import Job, Workload

DEFAULT_OPERATIONS = 1024  # so that a branch on one value of a byte is met
EDGE_SECRETS = 2  # all-zero and all-one; the others are random


def secret_jobs(bench: Bench, settings: Settings) -> Iterator[tuple[str, Job]]:
    """Yield named jobs in `settings.direction`. The operations of one job must all take the same path."""
    cipher = bench.build.cipher
    workload = Workload(bench, settings)
    for sized in _sizes(bench, settings):
        plan = Plan(cipher, sized)
        job = workload.prepare(_varied_secrets(plan, sized))
        size = f"{plan.lengths['message']} message and {plan.lengths['ad']} AD bytes"
        yield f"{settings.direction}, {size}", job
        if settings.decrypt and cipher.authenticates:
            rows = np.arange(len(job.operations))
            errors = (1 << rows // cipher.tag_bytes % 8).astype(np.uint8)
            yield f"reject, {size}", job.with_forgeries(-1 - rows % cipher.tag_bytes, errors)


def _sizes(bench: Bench, settings: Settings) -> Iterator[Settings]:
    yield settings
    cipher = bench.build.cipher
    if settings.message_bytes is None and settings.ad_bytes is None and cipher.kind != "block":
        # Short last blocks and AD take other code.
        ragged = (cipher.tested_bytes or cipher.block_bytes) + 3
        yield settings.but(message_bytes=ragged, ad_bytes=ragged if cipher.kind == "aead" else 0)


def _varied_secrets(plan: Plan, settings: Settings) -> Inputs:
    inputs = plan.inputs(0, max(settings.traces or DEFAULT_OPERATIONS, 8))
    secrets = {
        name: random_rows(settings.seed, name, inputs.indices, plan.lengths[name])
        for name in ("key", "message")
    }
    for values in secrets.values():
        values[1], values[2] = 0x00, 0xFF  # shortcuts for zeros are too rare to meet by chance
    return replace(inputs, key=secrets["key"], message=secrets["message"])
