"""Specific t-tests."""

from collections.abc import Sequence
from typing import Any

from leakbench.analysis.leakage import TvlaOptions, unusable_result
from leakbench.analysis.leakage.specific import SpecificResult, run_specific, without_splits
from leakbench.analysis.leakage.values import KnownValue
from leakbench.captures.traces import UnusableTracesError
from leakbench.workflows._known_values import traces_with_inputs
from leakbench.workflows.open_traces import TraceSource


def specific(
    source: TraceSource,
    *,
    value: str,
    byte: int | Sequence[int] | None = None,
    bit: int | Sequence[int] | None = None,
    equals: int | None = None,
    cipher: str | None = None,
    **options: Any,
) -> SpecificResult:
    """Test whether a known value leaks, by splitting the traces on each of its bits in turn.

    `value` is a field of the traces or an intermediate of the cipher's model, such as `call0.round3.sbox`.
    With `equals`, traces whose byte has that value are set against the rest. `options` are those of `tvla`.
    """
    try:
        with traces_with_inputs(source, cipher, options) as (traces, known, test):
            return run_specific(traces, KnownValue(value, known, byte), test, bit, equals)
    except UnusableTracesError as error:
        return without_splits(KnownValue(value), unusable_result(error, None, TvlaOptions()))
