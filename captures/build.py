"""What every build has, whether it is firmware, a host program or an FPGA core."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from leakbench.captures.boards import Board
from leakbench.captures.ciphers import Cipher, Direction


class Footprint(Protocol):
    """The memory that one direction of the cipher takes, without the harness."""

    @property
    def rom_bytes(self) -> int: ...

    @property
    def static_ram_bytes(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class Build:
    """A target built for a board, known by the hash of its binary or netlist."""

    target: str
    cipher: Cipher
    board: Board
    path: Path
    sha256: str
    tool: str  # the compiler or synthesiser, with its version
    flags: tuple[str, ...]
    directions: tuple[Direction, ...]
    compiler: str | None = None  # the one that was used, as `Settings.compiler` names it
    shares: int | None = None  # of the key, if the interface is masked
    vectors: Path | None = None  # a known-answer file found beside a user's code
    warnings: tuple[str, ...] = ()

    @property
    def masked(self) -> bool:
        return self.shares is not None and self.shares > 1

    def footprint(self, direction: Direction) -> Footprint | None:
        """Return the size of one direction, for software whose image tells it."""
        return None

    def provenance(self) -> Mapping[str, Any]:
        """Return what identifies this build, as JSON values."""
        return {
            "target": self.target,
            "cipher": self.cipher.name,
            "board": self.board.name,
            "sha256": self.sha256,
            "tool": self.tool,
            "flags": list(self.flags),
            "shares": self.shares,
            "masked": self.masked,
        }
