"""Runs known answers on a bench: encryption, decryption and forgeries."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from leakbench.base.ciphers import Bytes, Cipher, Direction
from leakbench.base.errors import LeakbenchError
from leakbench.captures.benches.base import Bench, InputTooLongError, Operations, Outcome
from leakbench.captures.campaigns.vectors import Record

_TRIALS_AT_ONCE = 128
_TELLING_BYTES = 8  # a shorter buffer could equal the plaintext by chance


@dataclass
class Findings:
    """What checking some records found, by their position in the list."""

    failed: dict[int, str] = field(default_factory=dict)
    skipped: set[int] = field(default_factory=set)
    forgeries: int = 0
    releases_plaintext: bool = False


def with_answers(
    records: Sequence[Record], encrypt: Callable[[Operations], Bytes], seed: int = 0
) -> list[Record]:
    """Fill in the ciphertexts. Records too long for `encrypt` keep none. Shares as output depend on the masks' seed."""
    answered = list(records)
    for positions in _groups(records):
        try:
            outputs = encrypt(_operations(records, positions, "encrypt", seed))
        except InputTooLongError:
            continue
        for position, output in zip(positions, outputs, strict=True):
            answered[position] = replace(records[position], ciphertext=output.tobytes())
    return answered


def check_known_answers(
    bench: Bench,
    records: Sequence[Record],
    direction: Direction,
    findings: Findings,
    seed: int = 0,
    advance: Callable[[int], None] = lambda steps: None,
) -> None:
    """Check one direction of every record, and add to `findings`."""
    cipher, groups = bench.build.cipher, []
    for positions in _groups(records):
        first = records[positions[0]]
        if first.ciphertext is None:
            findings.skipped.update(positions)
        elif (extra := len(first.ciphertext) - len(first.message)) != cipher.tag_bytes:
            reason = f"CT is {extra} bytes longer than PT, not {cipher.tag_bytes}"
            findings.failed.update(dict.fromkeys(positions, reason))
        else:
            groups.append(positions)
    trials = [_trial(records, positions, direction, seed) for positions in groups]
    if trials and direction == "decrypt" and cipher.authenticates:
        trials = [_with_forgeries(trial, _forgeries(trial.operations)) for trial in trials]
        shortest = min(groups, key=lambda group: len(records[group[0]].message + records[group[0]].ad))
        sweep = _trial(records, shortest[:1], direction, seed)
        trials.append(_with_forgeries(sweep, _each_tag_bit(sweep.operations, cipher.tag_bytes)))
    done: set[int] = set()
    for start in range(0, len(trials), _TRIALS_AT_ONCE):
        some = trials[start : start + _TRIALS_AT_ONCE]
        for trial, outcome in zip(some, _outcomes(bench, some), strict=True):
            if outcome is None:
                findings.skipped.update(trial.positions)
            else:
                _judge(cipher, trial, outcome, findings)
            advance(len(set(trial.positions) - done))
            done.update(trial.positions)


def check_refusals(bench: Bench, invalid: Sequence[Record], seed: int) -> dict[Record, bool]:
    """Tell whether decryption rejects each record that fits the board."""
    trials = valid_trials(invalid, "decrypt", seed)
    return {
        invalid[position]: not accepted
        for trial, outcome in zip(trials, _outcomes(bench, trials) if trials else [], strict=True)
        if outcome
        for position, accepted in zip(trial.positions, outcome.accepted, strict=True)
    }


def valid_trials(records: Sequence[Record], direction: Direction, seed: int) -> list["Trial"]:
    """Return the records' own operations, without forgeries."""
    return [_trial(records, positions, direction, seed) for positions in _groups(records)]


@dataclass(frozen=True)
class Trial:
    """Records of equal lengths: their valid operations, then a forged copy for each of `changes`."""

    positions: list[int]
    operations: Operations
    expected: Bytes
    changes: tuple[str, ...] = ()


def _trial(records: Sequence[Record], positions: list[int], direction: Direction, seed: int) -> Trial:
    expected = _column(records, positions, "ciphertext" if direction == "encrypt" else "message")
    return Trial(positions, _operations(records, positions, direction, seed), expected)


def _with_forgeries(trial: Trial, forgeries: Iterator[tuple[str, Operations]]) -> Trial:
    forged = dict(forgeries)
    return replace(trial, operations=_joined([trial.operations, *forged.values()]), changes=tuple(forged))


def _outcomes(bench: Bench, trials: list[Trial]) -> Sequence[Outcome | None]:
    """Run the trials. One that is too long for the board has no outcome."""
    try:
        outcomes = bench.run_many([trial.operations for trial in trials])
    except InputTooLongError:
        return [None] if len(trials) == 1 else [_outcomes(bench, [trial])[0] for trial in trials]
    if any(outcome.dropped is not None and outcome.dropped.any() for outcome in outcomes):
        raise LeakbenchError(
            "The board did not answer a known-answer test. Check its wiring, clock and power."
        )
    return outcomes


def _judge(cipher: Cipher, trial: Trial, outcome: Outcome, findings: Findings) -> None:
    positions, expected, forged, direction = (
        trial.positions,
        trial.expected,
        trial.changes,
        trial.operations.direction,
    )
    count = len(positions)
    output = outcome.output.reshape(1 + len(forged), count, outcome.output.shape[1])
    accepted = outcome.accepted.reshape(1 + len(forged), count)
    for row in np.flatnonzero(~Outcome(output[0], accepted[0]).gave(expected)):
        got = _abridged(output[0, row]) if accepted[0, row] else "a failure"
        findings.failed.setdefault(
            positions[row], f"{direction}ion gave {got}, not {_abridged(expected[row])}"
        )
    for number, change in enumerate(forged, 1):
        findings.forgeries += count
        for row in np.flatnonzero(accepted[number]):
            findings.failed.setdefault(positions[row], f"a forgery was accepted, with {change} changed")
        if cipher.kind == "aead" and expected.shape[1] >= _TELLING_BYTES:
            released = (output[number] == expected).all(axis=1) & expected.any(axis=1) & ~accepted[number]
            findings.releases_plaintext |= bool(released.any())


def _forgeries(valid: Operations) -> Iterator[tuple[str, Operations]]:
    """Yield changed copies. The changed bit moves with the record, so that a file covers every position."""
    rows = np.arange(len(valid))
    numbers = valid.indices.astype(np.int64)
    bits = (1 << (numbers + numbers // 8) % 8).astype(np.uint8)  # out of step with the column
    for change, name, columns in (
        ("the last byte", "data", np.full(len(valid), -1)),
        ("a byte of the ciphertext or tag", "data", numbers),
        ("the associated data", "ad", numbers),
    ):
        values = getattr(valid, name).copy()
        if values.shape[1]:
            values[rows, columns % values.shape[1]] ^= bits
            yield change, replace(valid, **{name: values})


def _each_tag_bit(valid: Operations, tag_bytes: int) -> Iterator[tuple[str, Operations]]:
    """Yield a copy for every bit of the tag, since a few records leave most bits untried."""
    for byte, bit in np.ndindex(tag_bytes, 8):
        data = valid.data.copy()
        data[:, byte - tag_bytes] ^= 1 << bit
        yield f"bit {bit} of the tag's byte {byte}", replace(valid, data=data)


def _groups(records: Sequence[Record]) -> list[list[int]]:
    """Return the positions of records with equal lengths, which can run together."""
    groups = defaultdict(list)
    for position, record in enumerate(records):
        groups[len(record.message), len(record.ad), len(record.ciphertext or b"")].append(position)
    return list(groups.values())


def _operations(
    records: Sequence[Record], positions: list[int], direction: Direction, seed: int
) -> Operations:
    names = ("key", "nonce", "ad", "message" if direction == "encrypt" else "ciphertext")
    key, nonce, ad, data = (_column(records, positions, name) for name in names)
    return Operations(direction, key, nonce, ad, data, np.array(positions, np.uint64), seed)


def _joined(parts: list[Operations]) -> Operations:
    names = ("key", "nonce", "ad", "data", "indices")
    columns = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
    key, nonce, ad, data, indices = columns
    return Operations(parts[0].direction, key, nonce, ad, data, indices, parts[0].seed)


def _column(records: Sequence[Record], positions: list[int], name: str) -> Bytes:
    return np.array([np.frombuffer(getattr(records[position], name), np.uint8) for position in positions])


def _abridged(value: Bytes) -> str:
    return value[:48].tobytes().hex() + ("..." if len(value) > 48 else "")
