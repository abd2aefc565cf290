"""Turning SIGTERM and Ctrl-C into a request to stop at the next safe point."""

import signal
import threading
from typing import Any, Self

from compozoo.errors import Interrupted


class StopRequests:
    """While open, `signal` holds the number of a signal received, or 0. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.signal = 0
        self._previous: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {
                kind: signal.signal(kind, self._note) for kind in (signal.SIGTERM, signal.SIGINT)
            }
        return self

    def __exit__(self, *_: object) -> None:
        for kind, handler in self._previous.items():
            signal.signal(kind, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _: object) -> None:
        if number == self.signal == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = number

    def error(self, message: str) -> Interrupted:
        return Interrupted(message, self.signal)
