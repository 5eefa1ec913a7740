"""Where the known answers come from, and whose they are if they do not fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from leakbench.base.ciphers import Cipher, all_ciphers
from leakbench.base.errors import LeakbenchError
from leakbench.base.notices import Notice, Notices
from leakbench.captures.benches import open_bench
from leakbench.captures.benches.base import Bench
from leakbench.captures.campaigns.known_answers import with_answers
from leakbench.captures.campaigns.vectors import Record, read_vector_file, sample_inputs
from leakbench.captures.firmware.listing import FirmwareFaultError
from leakbench.captures.foreign import reference_build
from leakbench.captures.options import BenchOptions
from leakbench.captures.subject import Subject

_SHORT_SET = 48
_RECORDS_TO_IDENTIFY = 3
_NO_REFERENCE = (
    "No independent answers were found. Give a known-answer file with --vectors, or name a folder of portable C "
    "as `reference` in leakbench.toml."
)


@dataclass(frozen=True)
class Answers:
    records: list[Record]
    reference: str
    invalid: Sequence[Record] = ()  # which decryption must reject
    is_file: bool = False
    notices: Notices = ()


def find_answers(subject: Subject, bench: Bench, vectors: Path | None, short: bool) -> Answers:
    cipher, model = bench.build.cipher, bench.build.cipher.model
    if path := vectors or (None if model else bench.build.vectors):
        answers = _from_file(path, bench.build.target, cipher)
        step = max(1, len(answers.records) // _SHORT_SET) | 1 if short and not vectors else 1
        return replace(answers, records=answers.records[::step])
    seed = subject.bench_options.seed
    inputs = sample_inputs(cipher, seed, short=short)
    if model:
        records = with_answers(inputs, lambda ops: model.encrypt(ops.key, ops.nonce, ops.ad, ops.data))
        return Answers(records, "the model")
    if subject.target.kind == "code" and (
        second := reference_build(subject.target.path, subject.request(), bench.build)
    ):
        with open_bench(second, BenchOptions()) as other, suppress(FirmwareFaultError):
            records = with_answers(inputs, lambda ops: other.run(ops).output, seed)
            return Answers(records, f"a second build, for {second.board.name}")
    records = with_answers(inputs, lambda ops: bench.run(ops).output, seed)
    return Answers(records, "its own round trip", notices=(Notice("no-reference", _NO_REFERENCE, "narrows"),))


def owner_of(records: Sequence[Record]) -> Cipher | None:
    """Return the cipher of the catalogue whose model gives these answers."""
    longest = sorted(records, key=lambda record: len(record.message) + len(record.ad))[-_RECORDS_TO_IDENTIFY:]
    return next(
        (one for one in all_ciphers().values() if all(_gives(one, record) for record in longest)), None
    )


def _from_file(path: Path, target: str, cipher: Cipher) -> Answers:
    file = read_vector_file(path, cipher)
    cut = [record for record in file.records if record.tag_bytes < cipher.tag_bytes]
    owner = owner_of(cut) if cut else None
    if not owner or owner.tag_bytes != cipher.tag_bytes:
        cut = []
    elif len(cut) == len(file.records):
        raise LeakbenchError(
            f"'{path}' has right answers of {owner.name}, with tags cut to {cut[0].tag_bytes} bytes as its standard "
            f"allows. {target} only makes tags of {cipher.tag_bytes} bytes. Give it vectors with such tags."
        )
    left_out = file.other_sizes + len(cut)
    text = f"{left_out:,} records of {path.name} have other sizes of key, nonce or tag, and were left out."
    notices = (Notice("other-sizes", text),) if left_out else ()
    kept = set(file.records) - set(cut)
    return Answers(
        [record for record in file.records if record in kept], path.name, file.invalid, True, notices
    )


def _gives(cipher: Cipher, record: Record) -> bool:
    sizes = len(record.key), len(record.nonce)
    if sizes != (cipher.key_bytes, cipher.nonce_bytes) or not (sized := cipher.with_tag(record.tag_bytes)):
        return False
    if cipher.kind != "aead" and (
        record.ad or (cipher.kind == "block" and len(record.message) != cipher.block_bytes)
    ):
        return False
    rows = (
        np.frombuffer(part, np.uint8)[None] for part in (record.key, record.nonce, record.ad, record.message)
    )
    assert sized.model
    try:
        return sized.model.encrypt(*rows).tobytes() == record.ciphertext
    except LeakbenchError:  # a length that it does not take
        return False
