"""Keeps Ctrl-C from stopping work that is half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Let the first Ctrl-C, or a notebook's interrupt, wait for the batch in hand. The second acts at once."""
    requested = threading.Event()

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    if threading.current_thread() is not threading.main_thread():
        yield requested
        return
    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Raise the first Ctrl-C only when the block has ended."""
    with deferred_interrupt() as requested:
        yield
    if requested.is_set():
        raise KeyboardInterrupt
