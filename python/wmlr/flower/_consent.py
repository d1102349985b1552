"""What an operator has agreed to. It is checked before a question touches the table."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from wmlr._errors import InputError
from wmlr.flower._roster import Roster, fingerprint_of


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _without_spaces(formula: str) -> str:
    return re.sub(r"(`[^`]*`)|\s", r"\1", formula)


@dataclass(frozen=True)
class Consent:
    columns: Sequence[str]
    formulas: Sequence[str]  # If there are none, any formula of the columns will do.
    last_day: date | None
    roster: Roster | None

    def objections(self, specification: str, roster: str) -> Iterator[str]:
        if self.last_day and date.today() > self.last_day:
            yield f"its consent ended on {self.last_day}"
        if roster != fingerprint_of(self.roster):
            if not self.roster:
                yield "it has no roster, so it cannot use masks"
            elif roster:
                yield "it has pinned another roster"
            else:
                yield "it answers only under masks"
        for text in self._unapproved(specification):
            yield f"its operator has not approved '{text}'"

    def _unapproved(self, specification: str) -> list[str]:
        """Any member may hold arithmetic, unless it is one word or the name of a column."""
        if not self.formulas:
            return []
        try:
            texts = _texts(json.loads(specification))
        except ValueError:
            raise InputError("the message is malformed") from None
        approved = set(map(_without_spaces, self.formulas))
        return [
            text
            for text in texts
            if not re.fullmatch(r"\w*", text)
            and text not in self.columns
            and _without_spaces(text) not in approved
        ]
