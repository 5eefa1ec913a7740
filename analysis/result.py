"""The base of all results: frozen values that turn into JSON and display themselves."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from os import PathLike
from typing import Any, ClassVar, Literal, cast

import numpy as np

from leakbench.analysis.document import Block, Plot

Verdict = Literal["leak", "no-leak-detected", "inconclusive", "invalid"]

# Field metadata for curves and other bulk data, which stay attributes but are left out of the JSON.
BULK = {"bulk": True}
# For what only leakbench itself reads, which is no part of the public interface.
INTERNAL = {**BULK, "internal": True}


VERDICTS: tuple[Verdict, ...] = ("no-leak-detected", "inconclusive", "invalid", "leak")  # best first


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Combine the verdicts of several tests. A leak stands even if another test was invalid."""
    return max(verdicts, key=VERDICTS.index, default="inconclusive")


class Result(ABC):
    """Subclasses are frozen dataclasses whose fields are their JSON keys."""

    _public_methods: ClassVar[tuple[str, ...]] = ("to_json",)

    def __dir__(self) -> list[str]:
        """List what is public, which is also what a notebook completes."""
        names = (item.name for item in fields(cast(Any, self)) if not item.metadata.get("internal"))
        return [*names, *self._public_methods]

    @abstractmethod
    def blocks(self) -> Sequence[Block]:
        """Describe the result for a reader."""

    def summary(self) -> Sequence[Block]:
        """Describe the result for a terminal, which shows no plots."""
        return [block for block in self.blocks() if not isinstance(block, Plot)]

    def has_leak(self) -> bool:
        """Whether some test of the subject, as opposed to a control, found a leak."""
        return getattr(self, "verdict", None) == "leak"

    def has_wrong_answer(self) -> bool:
        """Whether a known answer failed."""
        return False

    def to_json(self) -> dict[str, Any]:
        """Return the result as values that `json.dumps` accepts."""
        values: dict[str, Any] = to_json_value(self)
        return values

    def _repr_html_(self) -> str:
        from leakbench.analysis.render.html import render_fragment

        return render_fragment(self.blocks())


def to_json_value(value: Any) -> Any:
    """Convert to strict JSON values: NaN becomes null, and an infinity the largest float of its sign."""
    if is_dataclass(value) and not isinstance(value, type):
        kept = (item.name for item in fields(value) if not item.metadata.get("bulk"))
        return {name: to_json_value(getattr(value, name)) for name in kept}
    if isinstance(value, np.ndarray | np.generic):
        return to_json_value(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        # A certain leak has an infinite t, and must still compare above any threshold.
        return None if math.isnan(value) else math.copysign(sys.float_info.max, value)
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, PathLike) else value
