"""The signal-to-noise ratio."""

from collections.abc import Sequence
from typing import Any

from leakbench.analysis.leakage.snr import SnrResult, run_snr
from leakbench.analysis.leakage.values import KnownValue
from leakbench.captures.settings import refuse_options
from leakbench.captures.traces import UnusableTracesError
from leakbench.errors import LeakbenchError
from leakbench.workflows._known_values import traces_with_inputs
from leakbench.workflows.open_traces import TraceSource


def snr(
    source: TraceSource,
    *,
    value: str,
    byte: int | Sequence[int] | None = None,
    classes: str = "value",
    cipher: str | None = None,
    **options: Any,
) -> SnrResult:
    """Show where, and how strongly, traces depend on each byte of a known value.

    `value` is a field of the traces or an intermediate of the cipher's model, such as `call0.round3.sbox`.
    Traces are sorted by each byte's `value` or Hamming `weight`. `options` are those of `tvla`.
    """
    refuse_options(options, ("order", "effect", "bivariate", "chi_squared", "delay_sets"))
    try:
        with traces_with_inputs(source, cipher, options) as (traces, known, chosen):
            return run_snr(traces, KnownValue(value, known, byte), chosen.test, classes)
    except UnusableTracesError as error:
        raise LeakbenchError(str(error)) from error
