"""Preprocessing as a pipeline that is recorded with the traces: filter, align, crop, decimate."""

from leakbench.captures.preprocess.pipeline import Pipeline, Span, parse_span

__all__ = ["Pipeline", "Span", "parse_span"]
