"""What leakbench knows about a cipher: its sizes, and a reference model."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, cast

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]  # (operations, length): one byte string per row
Direction = Literal["encrypt", "decrypt"]
DIRECTIONS: tuple[Direction, ...] = ("encrypt", "decrypt")


class Model(Protocol):
    """A reference implementation, vectorised over rows. Unused inputs have length 0."""

    def encrypt(self, key: Bytes, nonce: Bytes, ad: Bytes, message: Bytes) -> Bytes:
        """Return the ciphertexts, tags included."""

    def decrypt(
        self, key: Bytes, nonce: Bytes, ad: Bytes, ciphertext: Bytes
    ) -> tuple[Bytes, NDArray[np.bool_]]:
        """Return the messages, zeroed where rejected, and which rows were accepted."""

    def intermediates(self, key: Bytes, nonce: Bytes, ad: Bytes, message: Bytes) -> Mapping[str, Bytes]:
        """Return the inner values of an encryption by name, such as `call0.round3.sbox`."""


@dataclass(frozen=True)
class Cipher:
    """One instance. Every kind is called like an AEAD whose output is `tag_bytes` longer than its input.

    A `block` cipher takes exactly one block and a `stream` cipher any length; neither takes AD or has a
    tag. A `mac` takes no AD, and returns its message followed by the tag.
    """

    name: str
    key_bytes: int
    nonce_bytes: int
    tag_bytes: int
    block_bytes: int
    kind: Literal["aead", "block", "mac", "stream"] = "aead"
    max_bytes: int | None = None  # of AD, and of message
    # A strategy sets this if one block would not reach the code that it exists for.
    tested_bytes: int | None = field(default=None, compare=False)
    model_path: str | None = None  # "module:function" under targets/; the function takes `name`

    @property
    def authenticates(self) -> bool:
        return self.kind in ("aead", "mac")

    @cached_property
    def model(self) -> Model | None:
        """The reference model. A user's own code has none."""
        return cast(Model, load_target_function(self.model_path)(self.name)) if self.model_path else None


def load_target_function(path: str) -> Any:
    """Return the function that a manifest names as `module:function`."""
    module, function = path.split(":")
    return getattr(importlib.import_module(f"leakbench.targets.{module}"), function)
