"""Opens traces for the tests that sort them by a known value."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from leakbench.captures.campaign import open_campaign
from leakbench.captures.catalogue import find_cipher
from leakbench.captures.ciphers import Cipher
from leakbench.captures.settings import refuse_options
from leakbench.captures.traces import TraceSet
from leakbench.errors import LeakbenchError
from leakbench.workflows._opened import opened_traces
from leakbench.workflows._options import SortedOptions, is_target, sort_options
from leakbench.workflows.open_traces import TraceSource


@contextmanager
def traces_with_inputs(
    source: TraceSource, cipher: str | None, options: Mapping[str, Any]
) -> Iterator[tuple[TraceSet, Cipher | None, SortedOptions]]:
    """Yield the traces, their cipher if it is known, and the options. A target runs plan `random`."""
    refuse_options(options, ("plan", "labels", "class1", "fixed_sets"))
    if is_target(source):
        if cipher:
            raise LeakbenchError("A target names its own cipher. Leave out --cipher.")
        chosen = sort_options({**options, "plan": "random"})
        with open_campaign(str(source), chosen.settings) as campaign:
            yield campaign, campaign.bench.build.cipher, chosen
        return
    chosen = sort_options(options, for_target=False)
    with opened_traces(source, chosen.reading()) as traces:
        recorded = _recorded_cipher(traces)
        named = find_cipher(cipher) if cipher else recorded
        if recorded and named != recorded:
            raise LeakbenchError(f"These are traces of {recorded.name}, not of {cipher}. Leave out --cipher.")
        yield traces, named, chosen


def _recorded_cipher(traces: TraceSet) -> Cipher | None:
    with suppress(LeakbenchError):  # a user's own cipher is not in the catalogue
        return find_cipher(traces.info.provenance.get("build", {}).get("cipher", ""))
    return None
