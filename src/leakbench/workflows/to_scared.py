"""Any traces as a SCARED trace header set."""

import threading
from typing import Any

import numpy as np

from leakbench.errors import import_extra
from leakbench.workflows.open_traces import TraceSource, open_traces


def to_scared(source: TraceSource, **options: Any) -> Any:
    """Return an `estraces.TraceHeaderSet` that reads samples on demand. `options` are `open_traces`'s.

    Fields become metadata, and the classes are `labels`. Give SCARED's analyses `precision="float64"`:
    its default of float32 shows leaks that are not there.
    """
    header_sets = import_extra("estraces.traces.trace_header_set", "scared", "A SCARED trace header set")
    from leakbench.analysis.scared_traces import ScaredReader, read_metadata

    traces = open_traces(source, **options)
    reader = ScaredReader(traces, read_metadata(traces), np.arange(len(traces)), threading.Lock())
    return header_sets.build_trace_header_set(reader, "LeakbenchTraceHeaderSet")
