"""The sites of a study as the analyst asks them: first about their tables, and then for sums."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._census import count_size, keep_levels, restore_counts, share_levels
from wmlr.flower._checkpoint import Header
from wmlr.flower._comparisons import forward_notes, signs_of
from wmlr.flower._protocol import CELLS_ROUND, Answer, Numbers, Question, unpack
from wmlr.flower._roster import Roster, fingerprint_of
from wmlr.flower._rounds import RefusalError, Rounds, SiteError

NamedDescriptions = list[tuple[str, str]]
Agree = Callable[[NamedDescriptions], str]  # It gives the schema, and needs no counts.

_ALL_SITES = "over all the sites"
_MOST_REASONS = 4
_LONGEST_REASON = 500


class Consortium:
    def __init__(self, rounds: Rounds, roster: Roster | None, header: Header) -> None:
        self.rounds = rounds
        self.opening = Question(header.fit, 1, header.specification, roster=fingerprint_of(roster))
        self.masked = roster is not None
        self._roster = roster
        self._fingerprints = header.fingerprints
        self._notes: dict[str, bytes] = {}
        self._withheld: Counter[tuple[str, str]] = Counter()  # By who withheld, and why.

    def describe(self, agree: Agree) -> NamedDescriptions:
        return self.go_on_from(
            self.rounds.ask(1, dict.fromkeys(self.rounds.sites, self.opening)), agree
        )

    def go_on_from(self, answers: Mapping[str, Answer], agree: Agree) -> NamedDescriptions:
        """From the answers to the opening. Under masks the cells of the terms are judged now."""
        for site, answer in answers.items():
            if self._fingerprints.setdefault(site, answer.fingerprint) != answer.fingerprint:
                raise RefusalError(site, 1, "its data has changed since the fit began")
        named = self.descriptions_in(answers)
        if not self._roster:
            return named
        schema = agree(named)  # So the descriptions are sound, and their counts line up.
        descriptions = [json.loads(text) for _, text in named]
        restore_counts(descriptions, self._add(answers, count_size(descriptions[0])))
        self._notes = forward_notes({site: answer.notes for site, answer in answers.items()})
        verdicts = self._ask(CELLS_ROUND, schema, b"")
        if causes := dict.fromkeys(
            cause for answer in verdicts.values() for cause in _reasons(answer)
        ):
            raise InputError(f"{_ALL_SITES}, {'; '.join(causes)}")
        keep_levels(descriptions, next(iter(verdicts.values())).description)
        return [
            (site, json.dumps(fields)) for site, fields in zip(answers, descriptions, strict=True)
        ]

    def descriptions_in(self, answers: Mapping[str, Answer]) -> NamedDescriptions:
        named = [(site, answer.description) for site, answer in answers.items()]
        return share_levels(named, self._roster) if self._roster else named

    def sums(self, number: int, schema: str, request: bytes, size: int) -> Numbers:
        """A total is NaN if any site has withheld its sum."""
        answers = self._ask(number, schema, request)
        reasons = {site: Counter(_reasons(answer)) for site, answer in answers.items()}
        if self._roster:  # Every site gives the reasons that lie in the totals.
            common = reasons[self.rounds.sites[0]]
            for own in reasons.values():
                common = common & own
            reasons = {site: own - common for site, own in reasons.items()}
            self._withheld.update({(_ALL_SITES, why): times for why, times in common.items()})
        for site, own in reasons.items():
            self._withheld.update({(f"site {site}", why): times for why, times in own.items()})
        return self._add(answers, size)

    def why_withheld(self) -> list[str]:
        """The commonest reasons so far, each with its site, and then what may help."""
        lines = [f"{who}: {why}" for (who, why), _ in self._withheld.most_common(_MOST_REASONS)]
        remedy = (
            f"try {'' if self.masked else 'masks, '}a smaller k if it is above 1, merging rare "
            "levels, or the logarithm of a skewed column. A site's operator is shown the line of "
            "any person who makes up most of a sum"
        )
        return [*lines, remedy] if lines else []

    def add_reasons_to(self, error: Exception) -> None:
        if reasons := self.why_withheld():
            error.args = ("; ".join([str(error), *reasons]),)

    def _ask(self, number: int, schema: str, request: bytes) -> dict[str, Answer]:
        question = replace(self.opening, round=number, schema=schema, request=request)
        if self._roster:
            margins = self._ask_each(replace(question, margins=True))
            size = len(next(iter(margins.values())).sums) // _core.masked_number_bytes
            question = replace(question, signs=signs_of(self._add(margins, size)))
        return self._ask_each(question)

    def _ask_each(self, question: Question) -> dict[str, Answer]:
        questions = {
            site: replace(question, fingerprint=fingerprint, notes=self._notes.get(site, b""))
            for site, fingerprint in self._fingerprints.items()
        }
        return self.rounds.ask(question.round, questions)

    def _add(self, answers: Mapping[str, Answer], size: int) -> Numbers:
        total = np.zeros(size)
        length = size * _core.masked_number_bytes if self._roster else total.nbytes
        for site, answer in answers.items():
            if len(answer.sums) != length:
                raise SiteError(
                    site, answer.round, f"its reply is not the {size} numbers asked for"
                )
        if self._roster:
            return _core.unmasked_totals([answer.sums for answer in answers.values()])
        for site, answer in answers.items():
            sums = unpack(answer.sums)
            if np.isinf(sums).any():
                raise SiteError(site, answer.round, "its reply is not finite")
            total += sums
        return total


def _reasons(answer: Answer) -> list[str]:
    return [line[:_LONGEST_REASON] for line in answer.withheld.splitlines()]
