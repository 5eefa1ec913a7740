"""Stores, other tools' files and arrays, as traces that every analysis can read."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leakbench.captures.columns import Column, ColumnTraces, LazyColumn
from leakbench.captures.formats.base import Selection, imported, reading
from leakbench.captures.formats.description import CLASS_NAMES
from leakbench.captures.formats.detect import open_file
from leakbench.captures.formats.fields import read_field
from leakbench.captures.formats.joining import joined
from leakbench.captures.formats.labels import checked_labels, read_labels
from leakbench.captures.formats.rules import labels_by_rule
from leakbench.captures.preprocess import Pipeline, Span, parse_span
from leakbench.captures.store import is_store, open_store
from leakbench.captures.traces import TraceSet
from leakbench.errors import LeakbenchError

FileOrArray = str | PathLike[str] | ArrayLike
TraceSource = FileOrArray | TraceSet


def open_traces(
    source: TraceSource,
    *,
    labels: FileOrArray | None = None,
    class1: FileOrArray | None = None,
    field: Mapping[str, FileOrArray] | Sequence[str] = (),
    dataset: str | None = None,
    channel: str | int | None = None,
    transpose: bool = False,
    select: Span | None = None,
    filter: str | None = None,
    align: Span | None = None,
    max_shift: int | None = None,
    crop: Span | None = None,
    decimate: int | None = None,
) -> TraceSet:
    """Open a store, a trace file, a folder of waveforms or an array. Traces are read only as they are needed.

    `labels` is an array, a file, a field's name or a rule such as `plaintext[0] == 0`. Or `source` holds
    class 0 and `class1` is the file, or the data set in the same file, that holds class 1. `field` attaches
    arrays or files with a row per trace. `dataset`, `channel` and `transpose` say where in the file the
    traces are, and `select` keeps the traces START:STOP. The remaining steps run in the order given here.
    """
    selection = Selection(dataset, None if channel is None else str(channel), transpose)
    pipeline = Pipeline(filter, align, max_shift, crop, decimate)
    if isinstance(source, TraceSet) and not isinstance(source, ColumnTraces):
        if selection != Selection() or field or any(x is not None for x in (labels, class1, select)):
            raise LeakbenchError(
                "These traces are already open. Give that option when they are first opened."
            )
        return pipeline.apply(source)
    with ExitStack() as on_failure:
        traces = _open(source, selection)
        on_failure.callback(traces.close)
        if class1 is not None:
            if labels is not None:
                raise LeakbenchError("Give either labels or the traces of class 1, not both.")
            traces = _with_second_class(traces, source, class1, selection)
            on_failure.callback(traces.close)
        traces = _with_labels(_with_fields(traces, field), labels)
        opened = pipeline.apply(traces if select is None else _selected(traces, select))
        on_failure.pop_all()
    return opened


def _open(source: FileOrArray | ColumnTraces, selection: Selection) -> ColumnTraces:
    if isinstance(source, str | PathLike):
        path = Path(source)
        if not is_store(path):
            traces = open_file(path, selection)
            if (
                selection.dataset
                and traces.info.provenance.get("format") == "NumPy"
                and "dataset" not in traces.info.provenance
            ):
                traces.close()
                raise LeakbenchError(
                    f"{path} holds one array, so there is no data set to choose. Leave it out."
                )
            return traces
        source = open_store(path)
    if selection.dataset or selection.channel or (selection.transpose and isinstance(source, ColumnTraces)):
        raise LeakbenchError("dataset, channel and transpose choose a part of a file. Leave them out here.")
    if isinstance(source, ColumnTraces):
        return source
    with reading("The array of traces", "array, perhaps with rows of unequal length"):
        samples = np.asarray(source)
    return imported("The array of traces", samples.T if selection.transpose else samples)


def _noted(traces: ColumnTraces, **provenance: Any) -> ColumnTraces:
    return replace(traces, info=replace(traces.info, provenance={**traces.info.provenance, **provenance}))


def _with_second_class(
    first: ColumnTraces, source: TraceSource, class1: FileOrArray, selection: Selection
) -> ColumnTraces:
    name = fspath(class1) if isinstance(class1, str | PathLike) else "an array"
    is_dataset = isinstance(class1, str) and selection.dataset is not None and not Path(class1).exists()
    if is_dataset and isinstance(source, str | PathLike):
        second = _open(source, replace(selection, dataset=name))
    else:
        second = _open(class1, selection)
    places = [[part.info.provenance.get(key) for key in ("file", "dataset")] for part in (first, second)]
    if places[0][0] and places[0] == places[1]:
        raise LeakbenchError(f"Both classes would come from {name}, so no leak could show. Name two files.")
    both = joined([first, second], ["class 0", name])
    labels = np.repeat(np.array([0, 1], np.uint8), [len(first), len(second)])
    return _noted(replace(both, labels=labels), labels=f"class 1 from {name}")


def _with_fields(traces: ColumnTraces, given: Mapping[str, FileOrArray] | Sequence[str]) -> ColumnTraces:
    if not isinstance(given, Mapping):
        pairs = [item.partition("=") for item in ([given] if isinstance(given, str) else given)]
        if not all(name and file for name, _, file in pairs):
            raise LeakbenchError("Write each field as NAME=FILE.")
        given = {name: file for name, _, file in pairs}
    fields = dict(traces.fields)
    for name, value in given.items():
        rows = (
            read_field(Path(value), len(traces)) if isinstance(value, str | PathLike) else np.asarray(value)
        )
        if rows.shape[:1] != (len(traces),):
            raise LeakbenchError(f"{name} has the shape {rows.shape}, but there are {len(traces):,} traces.")
        fields[name] = rows
    return replace(traces, fields=fields) if given else traces


def _with_labels(traces: ColumnTraces, labels: FileOrArray | None) -> ColumnTraces:
    if labels is None:
        return traces if traces.labels is not None else _with_class_field(traces)
    if not isinstance(labels, str | PathLike):
        return replace(traces, labels=checked_labels(labels, len(traces), "The array of labels"))
    text = fspath(labels)
    if not isinstance(labels, str) or _is_file(text):
        return _noted(replace(traces, labels=read_labels(Path(text), len(traces))), labels=text)
    return _noted(replace(traces, labels=labels_by_rule(text, traces.fields)), labels=text)


def _is_file(text: str) -> bool:
    with suppress(OSError):  # a long rule is too long for a file name
        return Path(text).is_file()
    return False


def _with_class_field(traces: ColumnTraces) -> ColumnTraces:
    """Use a field that is named like classes, unless it has many values, as ASCAD's labels have."""
    for name in traces.fields:
        if name.lower() in CLASS_NAMES:
            with suppress(LeakbenchError):
                labelled = replace(traces, labels=labels_by_rule(name, traces.fields))
                return _noted(labelled, labels=traces.info.provenance.get("labels", f"the field {name}"))
    return traces


def _selected(traces: ColumnTraces, select: Span) -> ColumnTraces:
    rows = parse_span("select", select, len(traces))

    def part(column: Column) -> Column:
        shape = (len(rows), *column.shape[1:])
        return LazyColumn(
            shape, column.dtype, lambda start, stop: column[rows.start + start : rows.start + stop]
        )

    chosen = replace(
        traces,
        info=replace(traces.info, n_traces=len(rows)),
        samples=part(traces.samples),
        labels=None if traces.labels is None else part(traces.labels),
        fields={name: part(column) for name, column in traces.fields.items()},
    )
    return _noted(chosen, selected=[rows.start, rows.stop, len(traces)])
