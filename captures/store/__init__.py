"""The trace store: an append-only Zarr v3 group. docs/store-format.md defines it."""

from leakbench.captures.store.reader import is_store, open_store, read_manifest
from leakbench.captures.store.writer import StoreWriter

__all__ = ["StoreWriter", "is_store", "open_store", "read_manifest"]
