"""FOBOS 3's messages. Their payloads are pickles, which are decoded here without ever being unpickled."""

import pickle
import pickletools
import socket
import time
from typing import Any

LENGTH_BYTES, CODE_BYTES = 10, 4
MAX_MESSAGE_BYTES = 1 << 20  # the longest legal reply, a full trace, is well under this

_VALUES = ("BININT", "BININT1", "BININT2", "SHORT_BINUNICODE", "BINUNICODE")
_IGNORED = ("PROTO", "FRAME", "MEMOIZE", "BINPUT", "LONG_BINPUT")


class ForbiddenPayloadError(Exception):
    """A payload holds something other than text, integers, lists and pairs."""


def message(code: int, value: int | str | tuple[str, list[int]]) -> bytes:
    return framed(code, pickle.dumps(value, protocol=2))


def framed(code: int, payload: bytes) -> bytes:
    return f"{CODE_BYTES + len(payload):<{LENGTH_BYTES}}{code:<{CODE_BYTES}}".encode() + payload


def receive(link: socket.socket, timeout: float) -> tuple[int, Any]:
    """Return the code and value of the next message.

    Raises OSError or EOFError if it does not all arrive in time, and ValueError if it is malformed.
    """
    deadline = time.monotonic() + timeout
    head = _exactly(link, LENGTH_BYTES + CODE_BYTES, deadline)
    try:
        length, code = int(head[:LENGTH_BYTES]), int(head[LENGTH_BYTES:])
    except ValueError:
        raise ValueError(f"it starts with {head!r}, not with a length and a code") from None
    if not CODE_BYTES < length <= MAX_MESSAGE_BYTES:
        raise ValueError(f"it claims a length of {length:,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
    return code, decode(_exactly(link, length - CODE_BYTES, deadline))


def decode(payload: bytes) -> Any:
    """Build the value from a fixed set of pickle opcodes, none of which can name or call anything."""
    stack: list[Any] = []
    marks: list[int] = []
    try:
        for opcode, argument, position in pickletools.genops(payload):
            if opcode.name in _VALUES:
                stack.append(argument)
            elif opcode.name == "EMPTY_LIST":
                stack.append([])
            elif opcode.name == "MARK":
                marks.append(len(stack))
            elif opcode.name in ("APPEND", "APPENDS"):
                first = marks.pop() if opcode.name == "APPENDS" else len(stack) - 1
                if first < 1 or not isinstance(stack[first - 1], list):
                    raise ValueError("it appends to no list")
                stack[first - 1].extend(stack[first:])
                del stack[first:]
            elif opcode.name == "TUPLE2":
                second = stack.pop()
                stack.append((stack.pop(), second))
            elif opcode.name == "STOP":
                if len(stack) != 1 or marks or position != len(payload) - 1:
                    raise ValueError("it does not end with its one value")
            elif opcode.name not in _IGNORED:
                raise ForbiddenPayloadError(opcode.name)
    except (ValueError, IndexError) as error:
        raise ValueError(f"its payload does not fit its length of {len(payload):,} bytes ({error})") from None
    return stack[0]


def _exactly(link: socket.socket, count: int, deadline: float) -> bytes:
    received = bytearray()
    while len(received) < count:
        try:
            link.settimeout(max(deadline - time.monotonic(), 1e-6))
            piece = link.recv(count - len(received))
        except TimeoutError:
            if not received:
                raise
            raise ValueError(
                f"only {len(received):,} of the {count:,} bytes that it announced came"
            ) from None
        if not piece:
            raise EOFError("the other end closed the connection")
        received += piece
    return bytes(received)
