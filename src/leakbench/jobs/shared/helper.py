"""A second Python process that works beside this one, for jobs that are too much Python for threads.

`multiprocessing` would import the user's script again, and so run whatever lacks a guard. The pipes carry only
what the two processes made themselves.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from leakbench.base.errors import LeakbenchError

T = TypeVar("T")


class Helper:
    def __init__(self, threads: int) -> None:
        settings = dict.fromkeys(("LEAKBENCH_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # its progress bars would garble ours
            env={**os.environ, **settings, "PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def call(self, function: Callable[[], T]) -> T:
        """Return what the function returns there, or raise what it raises."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump(function, requests)
            requests.flush()
            answer: T | Exception = pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise LeakbenchError(
                "A helper process ended early, perhaps for lack of memory. Set LEAKBENCH_THREADS=1 to use none."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        """A call that is under way then fails."""
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.stop()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process decides what an interrupt means
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        try:
            answer = pickle.dumps(pickle.load(sys.stdin.buffer)())
        except Exception as error:
            answer = pickle.dumps(error)
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    _serve()
