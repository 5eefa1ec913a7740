"""Arrays as a set of traces, past the checks that `open_traces` makes of what users bring."""

from leakbench.captures.columns import ColumnTraces
from leakbench.captures.traces import TraceInfo


class ArrayTraces(ColumnTraces):
    def __init__(self, samples, labels=None, fields=None, source="imported"):
        super().__init__(TraceInfo(*samples.shape, samples.dtype, source), samples, labels, fields or {})
