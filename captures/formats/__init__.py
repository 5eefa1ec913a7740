"""Readers and writers of other tools' trace files."""

from leakbench.captures.formats.detect import is_trace_source

__all__ = ["is_trace_source"]
