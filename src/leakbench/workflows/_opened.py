"""Opens traces for the length of one job."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from leakbench.captures.traces import TraceSet
from leakbench.errors import unknown_name
from leakbench.workflows.open_traces import TraceSource, open_traces

READER_OPTIONS = tuple(inspect.signature(open_traces).parameters)[1:]


@contextmanager
def opened_traces(source: TraceSource, options: Mapping[str, Any]) -> Iterator[TraceSet]:
    """Open existing traces, and close them afterwards unless the caller had opened them."""
    for name in options:
        if name not in READER_OPTIONS:
            raise unknown_name("option", name, READER_OPTIONS)
    traces = open_traces(source, **options)
    try:
        yield traces
    finally:
        if not isinstance(source, TraceSet):
            traces.close()
