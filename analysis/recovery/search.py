"""Runs an attack stage by stage, then tries the likeliest keys against a recorded output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leakbench.analysis.recovery.aes import AesAttack
from leakbench.analysis.recovery.attack import Attack, Fields
from leakbench.analysis.recovery.correlation import BLOCK_SAMPLES, Correlations, correlate
from leakbench.analysis.recovery.forkae import ForkaeAttack
from leakbench.analysis.recovery.result import Cell, CpaResult, RankPoint
from leakbench.captures.catalogue import entries, find_cipher
from leakbench.captures.ciphers import Bytes
from leakbench.captures.traces import TraceSet
from leakbench.errors import LeakbenchError, unknown_name
from leakbench.progress import progress

_MIN_TRACES = 8
_RANK_POINTS = 8
_CANDIDATES = 1 << 14


@dataclass(frozen=True)
class _Stage:
    correlations: Correlations
    scores: NDArray[np.float64]  # (counts, cells, guesses): log-likelihoods, up to a constant
    constant_cells: int

    @property
    def best(self) -> Bytes:
        return np.asarray(self.scores[-1].argmax(axis=1), np.uint8)


def find_attack(cipher: str, fields: Fields) -> Attack:
    name = cipher.lower().partition(":")[0]
    if name in ("aes-128", "aes128", "aes"):
        return AesAttack(fields)
    forkae = {entry.cipher.name for entry in entries() if "forkskinny" in entry.cipher.name}
    if name not in forkae:
        raise unknown_name("cipher for key recovery", cipher, ["aes-128", *forkae])
    return ForkaeAttack(find_cipher(name), fields)


def recover_key(
    traces: TraceSet, attack: Attack, true_key: Bytes | None, warnings: Sequence[str] = ()
) -> CpaResult:
    """Find the key from the traces. `true_key` only serves to judge the result, and never guides the search."""
    if len(traces) < _MIN_TRACES:
        raise LeakbenchError(
            f"There are only {len(traces)} traces. Key recovery needs {_MIN_TRACES} or more."
        )
    lowest = max(_MIN_TRACES, len(traces) // 100)
    counts = sorted({round(count) for count in np.geomspace(lowest, len(traces), _RANK_POINTS)})
    stages: list[_Stage] = []
    while len(stages) < attack.stages:
        stages.append(_run_stage(traces, attack, [stage.best for stage in stages], counts))

    last = _likeliest(stages[-1].scores[-1], 1 if attack.output is None else _CANDIDATES)
    keys = attack.keys(np.hstack([*(np.tile(stage.best, (len(last), 1)) for stage in stages[:-1]), last]))
    key, tried, verified, checked_by = keys[0], len(keys), None, None
    if attack.output is not None:
        matches = np.flatnonzero((attack.encrypt_first(keys) == attack.output).all(axis=1))
        verified, checked_by = len(matches) > 0, "the recorded output"
        if verified:
            key, tried = keys[matches[0]], int(matches[0]) + 1
    notes = list(warnings)
    if true_key is not None and not verified:
        if verified is not None and (attack.encrypt_first(true_key[None])[0] != attack.output).any():
            notes.append(f"The recorded key does not give the recorded output. Is the cipher {attack.name}?")
        verified, checked_by = bool((key == true_key).all()), "the recorded key"
    if constant := sum(stage.constant_cells for stage in stages):
        notes.append(f"{constant} key cells meet data that barely varies. Capture with --plan random.")

    judged = key if verified or true_key is None else true_key
    return CpaResult(
        key=key.tobytes().hex(),
        verified=verified,
        checked_by=checked_by,
        keys_tried=tried,
        right_bytes=int((key == judged).sum()) if verified or true_key is not None else None,
        cipher=attack.name,
        target=attack.target,
        source=traces.info.source,
        n_traces=len(traces),
        n_samples=traces.info.n_samples,
        cells=tuple(_cells(attack, stages, attack.cells(key))),
        ranks=_ranks(traces, attack, stages, attack.cells(judged), counts)
        if verified or true_key is not None
        else (),
        preprocessing=tuple(traces.info.provenance.get("preprocessing", ())),
        warnings=tuple(notes),
        best_curve=stages[0].correlations.best,
        other_curves=stages[0].correlations.others,
    )


def _run_stage(traces: TraceSet, attack: Attack, earlier: Sequence[Bytes], counts: Sequence[int]) -> _Stage:
    known = attack.known(earlier)
    passes = -(-traces.info.n_samples // BLOCK_SAMPLES)
    with progress(
        f"Correlating, stage {len(earlier) + 1} of {attack.stages}", passes * len(traces)
    ) as advance:
        found = correlate(traces, known, attack.sbox, counts, nonlinear=attack.nonlinear, advance=advance)
    scores = np.zeros((len(counts), max(attack.cell_of_box) + 1, len(attack.sbox)))
    varied = set()
    for box, cell in enumerate(attack.cell_of_box):
        scores[:, cell] -= np.log1p(1e-9 - found.peaks[:, box] ** 2)
        varied |= {cell} if len(np.unique(known[:, box])) > 4 else set()
    return _Stage(found, scores, scores.shape[1] - len(varied))


def _likeliest(scores: NDArray[np.float64], count: int) -> Bytes:
    """Return the `count` choices of one guess per cell with the highest total score, best first."""
    totals, chosen = np.zeros(1), np.zeros((1, 0), np.uint8)
    for cell in scores:
        guesses = np.argsort(-cell, kind="stable")
        # The pair of the i-th prefix and j-th guess is beaten by i * j - 1 others.
        lengths = np.minimum(len(totals), count // np.arange(1, len(guesses) + 1))
        prefixes, added = (
            np.concatenate([np.arange(length) for length in lengths]),
            np.repeat(guesses, lengths),
        )
        sums = totals[prefixes] + cell[added]
        kept = np.argsort(-sums, kind="stable")[:count]
        totals, chosen = sums[kept], np.column_stack([chosen[prefixes[kept]], added[kept].astype(np.uint8)])
    return chosen


def _cells(attack: Attack, stages: Sequence[_Stage], cells: Bytes) -> list[Cell]:
    described = []
    for number, (stage, values) in enumerate(zip(stages, cells.tolist(), strict=True)):
        for cell, value in enumerate(values):
            peaks = stage.correlations.peaks[-1]
            boxes = [box for box, owner in enumerate(attack.cell_of_box) if owner == cell]
            box = boxes[int(np.abs(peaks[boxes, value]).argmax())]
            rival = float(np.abs(np.delete(peaks[box], value)).max())
            sample = int(stage.correlations.samples[box, value])
            described.append(Cell(number, cell, value, float(peaks[box, value]), sample, rival))
    return described


def _ranks(
    traces: TraceSet, attack: Attack, stages: Sequence[_Stage], cells: Bytes, counts: Sequence[int]
) -> tuple[RankPoint, ...]:
    """Rank each true cell among its guesses, given the true cells of the stages before. Ties count against it."""
    ranks = []
    for number, stage in enumerate(stages):
        if any((stages[at].best != cells[at]).any() for at in range(number)):
            stage = _run_stage(traces, attack, list(cells[:number]), counts)
        own = np.take_along_axis(stage.scores, cells[number][None, :, None].astype(np.intp), axis=2)
        ranks.append((stage.scores >= own).sum(axis=2))
    return tuple(
        RankPoint(count, tuple(row.tolist())) for count, row in zip(counts, np.hstack(ranks), strict=True)
    )
