"""A site's record of all that it sent, which also enforces its budget of rounds."""

import json
import math
import os
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any

from wmlr._errors import InputError
from wmlr.flower._protocol import Answer, Numbers, Question, pack

_BUDGET_PERIOD = timedelta(hours=24)

Entry = dict[str, Any]


@dataclass(frozen=True)
class Basis:
    """What lies behind an answer, which only the operator may see."""

    sums: Numbers  # Before any mask.
    fewest_people: float = math.inf  # Of this site's, behind any sum that was sent.


def append_durably(path: Path, data: bytes) -> int:
    """Gives the offset of the data. A new file is for its owner alone."""
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        offset = file.tell()
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return offset


def whole_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """With their numbers. A line that is not whole is of an answer that has not left."""
    with path.open("rb") as file:
        yield from enumerate(takewhile(lambda line: line.endswith(b"\n"), file), 1)


def prepare_to_append(path: Path) -> None:
    """Makes the file, for its owner alone, and drops a last line that a crash cut short."""
    path.touch(0o600)
    os.truncate(path, sum(len(line) for _, line in whole_lines(path)))


def read_entries(folder: Path) -> Iterator[Entry]:
    """Each `time` is a datetime."""
    path = folder / "sent.jsonl"
    for number, line in whole_lines(path):
        try:
            entry = json.loads(line)
            entry.update(time=datetime.fromisoformat(entry["time"]), counted=entry["counted"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path}, line {number}: the log is damaged; move it away") from None
        yield entry


class SentLog:
    """sent.jsonl has a line for each answer. Its requests and sums are in sent.f64."""

    def __init__(self, folder: Path, max_rounds: int) -> None:
        self._lines = folder / "sent.jsonl"
        self._numbers = folder / "sent.f64"
        self._max_rounds = max_rounds
        prepare_to_append(self._lines)
        times = (entry["time"] for entry in read_entries(folder) if entry["counted"])
        self._times: deque[datetime] = deque(times, maxlen=max_rounds)

    def exhausted(self) -> bool:
        """The budget spans all fits, as a coordinator can start as many as it likes."""
        full = len(self._times) == self._max_rounds
        return full and datetime.now(UTC) - self._times[0] < _BUDGET_PERIOD

    def record(self, question: Question | None, answer: Answer, basis: Basis | None) -> None:
        """To call before the answer leaves. A refusal counts too, as it tells something."""
        now = datetime.now(UTC)
        entry: Entry = {"time": now.isoformat(), "counted": not self.exhausted()}
        if question:
            entry |= {"fit": question.fit, "round": question.round, "roster": question.roster}
            entry["specification"] = question.specification
            if question.shapes:
                entry["shapes"] = question.shapes
        if answer.refusal:
            entry["refusal"] = answer.refusal
        if answer.withheld:
            entry["reasons"] = Counter(answer.withheld.splitlines())
        if answer.fingerprint:
            entry["description"] = json.loads(answer.description)
            entry["fingerprint"] = answer.fingerprint
        if question and basis:
            request = question.request
            offset = append_durably(self._numbers, request + pack(basis.sums))
            entry["request"] = {"offset": offset, "count": len(request) // 8}
            place = {"offset": offset + len(request), "count": len(basis.sums)}
            if question.margins:
                entry["margins"] = place
            else:
                fewest = basis.fewest_people if basis.fewest_people < math.inf else None
                withheld = len(answer.withheld.splitlines())
                entry |= {"sums": place, "fewest_rows": fewest, "withheld": withheld}
        append_durably(self._lines, json.dumps(entry).encode() + b"\n")
        if entry["counted"]:
            self._times.append(now)
