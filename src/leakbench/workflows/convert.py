"""From one trace format to another."""

from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.analysis.quality import QualityChecks
from leakbench.analysis.stored import ConvertResult
from leakbench.captures.export import export, format_name
from leakbench.captures.traces import Batch, TraceSet
from leakbench.errors import LeakbenchError
from leakbench.progress import progress
from leakbench.workflows._opened import opened_traces
from leakbench.workflows.open_traces import TraceSource


def convert(
    source: TraceSource,
    destination: str | PathLike[str],
    *,
    raw: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> ConvertResult:
    """Write traces as a store (.zarr), .npy, .ets, .trs, ChipWhisperer project (.cwp) or FOBOS folder (.fobos).

    Samples keep their values, except that an oscilloscope's codes become volts outside a store, unless
    `raw`. `options` are those of `open_traces`.
    """
    path = Path(destination)
    kind = format_name(path)
    if isinstance(source, str | PathLike) and Path(source).resolve().is_relative_to(path.resolve()):
        raise LeakbenchError(f"Writing {path} would replace the source. Choose another name.")
    with ExitStack() as stack:
        traces = stack.enter_context(opened_traces(source, options))
        info = traces.info
        is_coded = info.provenance.get("unit") == "V" and (info.scale, info.offset) != (1, 0)
        if is_coded and not raw and kind != "leakbench store":
            traces = _InVolts(traces)
        checks, advance = QualityChecks(traces.info), stack.enter_context(progress("Converting", len(traces)))

        def watch(batch: Batch) -> None:
            checks.update(batch)
            advance(len(batch))

        files, warnings = export(traces, path, overwrite=overwrite, on_batch=watch)
    info = traces.info
    faults = checks.warnings()
    return ConvertResult(
        destination=str(path),
        format=kind,
        n_traces=info.n_traces,
        n_samples=info.n_samples,
        source=info.source,
        scale=info.scale,
        offset=info.offset,
        files=tuple(map(str, files)),
        warnings=(*info.warnings, *warnings, *faults),
    )


class _InVolts(TraceSet):
    def __init__(self, codes: TraceSet) -> None:
        self._codes, info = codes, codes.info
        low, high = sorted(rail * info.scale + info.offset for rail in info.sample_range or (0, 0))
        rails = info.sample_range and (low, high)
        self.info = replace(info, dtype=np.dtype(np.float64), scale=1.0, offset=0.0, sample_range=rails)

    def read(self, start: int, stop: int) -> Batch:
        batch, info = self._codes.read(start, stop), self._codes.info
        return replace(batch, samples=batch.samples.astype(np.float64) * info.scale + info.offset)
