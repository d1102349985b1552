"""Telling the caller how a long fit is going."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from wmlr._options import refusal


class Progress(NamedTuple):
    """What `progress=` is told, at each round and about ten times a second within a long one."""

    stage: str
    """Such as "reading", "set-up", "search", "finish", "inference" or "bootstrap"."""
    round: int
    candidates: int
    """The models in this round. In "bootstrap", the replicates, of which `round` are done."""
    log_likelihood: float | None
    """The best so far."""


Watcher = bool | Callable[[Progress], object]
Listener = Callable[[str, int, int, float | None], object]

_SECONDS_BETWEEN_LINES = 0.1
_BAR_LENGTH = 20


class _Line:
    """One line on standard error, rewritten in place. Notebooks know no code to erase it."""

    def __init__(self) -> None:
        self._began = self._due = time.monotonic()
        self._width = 0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + _SECONDS_BETWEEN_LINES
        text = f"{now - self._began:.0f} s  {progress.stage}"
        if progress.stage == "bootstrap":
            done = "#" * (_BAR_LENGTH * progress.round // progress.candidates)
            text += f" [{done:<{_BAR_LENGTH}}] {progress.round} of {progress.candidates}"
        else:
            text += f", round {progress.round}"
        if progress.log_likelihood is not None:
            text += f", log-likelihood {progress.log_likelihood:.10g}"
        self.show(text)

    def show(self, text: str) -> None:
        print(f"\r{text:<{self._width}}", end="" if text else "\r", file=sys.stderr, flush=True)
        self._width = len(text)


@contextmanager
def listening(progress: Watcher) -> Iterator[Listener | None]:
    """The listener that the extension takes, for the length of one call."""
    if callable(progress):
        yield lambda *told: progress(Progress(*told))
    elif progress not in (True, False):
        raise refusal("progress", progress, "True, False or a function")
    elif progress:
        line = _Line()
        try:
            yield lambda *told: line(Progress(*told))
        finally:
            line.show("")
    else:
        yield None
