"""A site with a budget of privacy: what it answers, and its ledger.

A private question has the public bounds and levels in place of its schema. Round 1 adds the cost of
the whole fit, and gets no sums. Each later round adds a request.
"""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._protocol import Numbers, Question
from wmlr.flower._sent_log import append_durably, prepare_to_append, whole_lines

LEDGER = "budget.jsonl"


@dataclass(frozen=True)
class Budget:
    epsilon: float
    delta: float

    def describe(self, rho: float) -> str:
        spent = _core.epsilon_of(rho, self.delta) if rho else 0
        return f"epsilon {spent:.3g} of {self.epsilon:g} is spent, at delta {self.delta:g}"


def private_question(opening: Question, number: int, facts: str, **asked: object) -> Question:
    return replace(
        opening, round=number, private=True, schema=json.dumps({"facts": facts, **asked})
    )


def read_ledger(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in whole_lines(path):
        try:
            entry = json.loads(line)
            sound = entry["rho"] >= 0 and entry.keys() >= {"fit", "question", "sums", "total"}
        except (ValueError, LookupError, TypeError):
            sound = False
        if not sound:
            raise InputError(f"{path}, line {number}: the ledger is damaged; restore it")
        yield entry


class BudgetedRows:
    """A question that comes again gets the same answer, which costs nothing."""

    def __init__(self, rows: _core.PrivateSite, budget: Budget, folder: Path) -> None:
        self._rows = rows
        self._budget = budget
        self._most = _core.rho_of(budget.epsilon, budget.delta)
        self._agreed = ("", "")
        self._path = folder / LEDGER
        prepare_to_append(self._path)
        self._costs: dict[str, list[float]] = defaultdict(list)  # By fit.
        self._answers: dict[str, list[float]] = {}  # By the digest of the question.
        for entry in read_ledger(self._path):
            self._costs[entry["fit"]].append(entry["rho"])
            self._answers[entry["question"]] = entry["sums"]

    def describe(self) -> str:
        return self._budget.describe(self._spent())

    def answer(self, question: Question) -> Numbers:
        try:
            fields = json.loads(question.schema)
            terms = question.specification, str(fields["facts"])
            asked = float(fields["rho"]) if question.round == 1 else str(fields["request"])
        except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
            raise InputError("the message is malformed") from None
        if terms != self._agreed:
            self._agreed = ("", "")
            self._rows.agree(*terms)
            self._agreed = terms
        if isinstance(asked, float):  # A fit that could not finish would only waste the rest.
            self._require_room(asked - math.fsum(self._costs[question.fit]))
            return np.zeros(0)
        digest = hashlib.sha256(question.to_bytes()).hexdigest()
        if digest not in self._answers:
            rho = self._rows.cost(asked)
            self._require_room(rho)
            self._costs[question.fit].append(rho)
            sums = self._rows.answer(asked).tolist()
            entry = {"fit": question.fit, "question": digest, "rho": rho, "total": self.describe()}
            append_durably(self._path, json.dumps(entry | {"sums": sums}).encode() + b"\n")
            self._answers[digest] = sums
        return np.array(self._answers[digest], float)

    def _spent(self) -> float:
        return math.fsum(cost for costs in self._costs.values() for cost in costs)

    def _require_room(self, rho: float) -> None:
        if not self._spent() + rho <= self._most:
            raise InputError(f"its budget of privacy does not cover this: {self.describe()}")
