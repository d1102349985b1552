"""The sites of a study as the analyst asks them: first about their tables, and then for sums."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from wmlr import _core
from wmlr._errors import Error, FitError, InputError
from wmlr.flower._census import keep_levels, restore_counts, share_levels
from wmlr.flower._checkpoint import Header
from wmlr.flower._comparisons import compare_matrices, forward_notes, signs_of
from wmlr.flower._protocol import (
    CELLS_ROUND,
    LEVERAGE_ROUND,
    SHAPES_ROUND,
    Answer,
    Numbers,
    Question,
    pack,
    unpack,
)
from wmlr.flower._roster import Roster, fingerprint_of
from wmlr.flower._rounds import RefusalError, Rounds, SiteError
from wmlr.flower._shapes import Part, Terms, about, with_shapes

NamedDescriptions = list[tuple[str, str]]
Agree = Callable[[NamedDescriptions], str]  # It gives the schema, and needs no counts.
Session = _core.StudyFit | _core.StudyCheck | _core.ProfileSession | _core.PrivateStudy

WITHOUT_SANDWICH = "try --covariance observed, or tame an outlying response or weight"
_OTHER_MODEL = (
    "a smaller k if it is above 1, merging rare levels, or the logarithm of a skewed column"
)
_ALL_SITES = "over all the sites"
_MOST_REASONS = 4
_LONGEST_REASON = 500


def rounds_of(session: Session) -> Iterator[int]:
    """The number of each round until the session is done. Round 1 was the descriptions."""
    return itertools.takewhile(lambda _: not session.done, itertools.count(2))


class Consortium:
    def __init__(
        self, rounds: Rounds, roster: Roster | None, header: Header, shapes: bool = False
    ) -> None:
        self.rounds = rounds
        specification = with_shapes(header.specification, shapes)
        self.opening = Question(header.fit, 1, specification, roster=fingerprint_of(roster))
        self.masked = roster is not None
        self._roster = roster
        self._header = header
        self._notes: dict[str, bytes] = {}
        # The designs that have been judged. One that has failed has a number for each of its sums.
        self._judged: dict[Terms, float | None] = {}
        self._against_designs: Counter[tuple[str, str]] = Counter()  # Why, as in the next.
        self._withheld: Counter[tuple[str, str]] = Counter()  # By who withheld, and why.

    def describe(self, agree: Agree) -> NamedDescriptions:
        return self.go_on_from(
            self.rounds.ask(1, dict.fromkeys(self.rounds.sites, self.opening)), agree
        )

    def go_on_from(self, answers: Mapping[str, Answer], agree: Agree) -> NamedDescriptions:
        """From the answers to the opening. Under masks the cells of the terms are judged now."""
        for site, answer in answers.items():
            if not self._header.recognises(site, answer.fingerprint):
                raise RefusalError(site, 1, "its data has changed since the fit began")
        named = self._descriptions_in(answers)
        if not self._roster:
            return named
        schema = agree(named)  # So the descriptions are sound, and their counts line up.
        descriptions = [json.loads(text) for _, text in named]
        rows = self._add(answers, 1)
        self._notes = forward_notes({site: answer.notes for site, answer in answers.items()})
        verdicts = self._ask(replace(self.opening, round=CELLS_ROUND, schema=schema))
        if causes := _causes(verdicts):
            raise InputError(f"{_ALL_SITES}, {causes}")
        dropped = self._add(verdicts, 1 + len(descriptions[0]["missing"]))
        restore_counts(descriptions, np.concatenate([rows, dropped]))
        keep_levels(descriptions, next(iter(verdicts.values())).description)
        return [
            (site, json.dumps(fields)) for site, fields in zip(answers, descriptions, strict=True)
        ]

    def judge_the_rest(self, outcomes: dict[str, Answer | SiteError], agree: Agree) -> str:
        """After some sites have failed the opening, or refused the terms: adds the others' own
        refusals to the outcomes, and gives what their totals fail, if those can be had."""
        described = {site: each for site, each in outcomes.items() if isinstance(each, Answer)}
        self._header.fingerprints |= {site: each.fingerprint for site, each in described.items()}
        pooled = all(each.notes for each in outcomes.values())
        if pooled:
            self._notes = forward_notes({site: each.notes for site, each in outcomes.items()})
        schema = agree(self._descriptions_in(described))
        question = replace(self.opening, round=CELLS_ROUND, schema=schema, margins=pooled)
        found = dict(self.rounds.outcomes(CELLS_ROUND, self._addressed(question, described)))
        margins = {site: each for site, each in found.items() if isinstance(each, Answer)}
        outcomes.update({site: each for site, each in found.items() if site not in margins})
        if not (pooled and margins) or any(
            type(each) is SiteError
            for each in outcomes.values()  # It may be silent again.
        ):
            return ""
        willing, others = sorted(margins), outcomes.keys() - margins
        question = replace(question, blanks=_size_of(margins))
        margins |= self._ask_each(question, others)
        signs = signs_of(self._add(margins, _size_of(margins)))
        return _causes(self._ask_each(replace(question, margins=False, signs=signs), willing))

    def _descriptions_in(self, answers: Mapping[str, Answer]) -> NamedDescriptions:
        named = [(site, answer.description) for site, answer in answers.items()]
        return share_levels(named, self._roster) if self._roster else named

    def finish(self, session: Session, parts: Callable[[], Sequence[Part]]) -> None:
        """`parts` gives those of the session's next round."""
        for number in rounds_of(session):
            session.accept(self.sums(number, parts()))

    def sums(self, number: int, parts: Sequence[Part]) -> Numbers:
        """End to end. A total is NaN if any site has withheld its sum."""
        new = [part.terms for part in parts if part.request and part.terms not in self._judged]
        self._judge_designs(list(dict.fromkeys(new)))
        failed = [self._judged.get(part.terms) for part in parts]
        sums = np.repeat([each or 0.0 for each in failed], [part.size for part in parts])
        if asked := [part for part in parts if self._judged.get(part.terms) is None]:
            answers = self._ask(about(replace(self.opening, round=number), asked))
            sums[sums == 0] = self._add(answers, sum(part.size for part in asked))
            firsts = sums[np.cumsum([0, *(part.size for part in parts[:-1])])]
            # Without masks, a design that singles out a person fails at its first sum.
            lost = any(
                part.terms in new and np.isnan(first)
                for part, first in zip(parts, firsts, strict=True)
            )
            self._count_reasons(answers, self._against_designs if lost else self._withheld)
        return sums

    def plain_sums(self, question: Question, size: int) -> Numbers:
        """Of a question whose sums no limit judges."""
        return self._add(self._ask_each(question), size)

    def sums_of_some(
        self, question: Question, places: Iterable[int], size: int
    ) -> dict[int, Numbers]:
        """Of each site at these places in the list that answers in time. There are no masks."""
        place_of = {self.rounds.sites[place]: place for place in places}
        answers = self.rounds.attend(question.round, self._addressed(question, place_of))
        self._count_reasons(answers, self._withheld)
        return {place_of[site]: self._add({site: each}, size) for site, each in answers.items()}

    def _judge_designs(self, new: Sequence[Terms]) -> None:
        """Before any sum over their terms, since even two means can differ by one person."""
        if shapes := [Part(terms) for terms in new if terms.variant]:
            answers = self._ask_each(about(replace(self.opening, round=SHAPES_ROUND), shapes))
            self._count_reasons(answers, self._against_designs)
            verdicts = self._add(answers, 2 * len(shapes)).reshape(-1, 2) > 0.5
            for part, (unsuited, refused) in zip(shapes, verdicts, strict=True):
                if unsuited or refused:
                    self._judged[part.terms] = _core.no_design if unsuited else np.nan
        for terms in new:
            if terms not in self._judged:
                passes = not self._roster or self._passes_leverage(terms)
                if not (passes or terms.variant):
                    raise FitError("the sites withheld every sum")
                self._judged[terms] = None if passes else np.nan

    def _passes_leverage(self, terms: Terms) -> bool:
        question = about(replace(self.opening, round=LEVERAGE_ROUND, margins=True), [Part(terms)])
        outline = self._total_margins(question)
        question = replace(question, request=pack(outline))
        answers = self._ask_each(question)
        widths = answers[self.rounds.sites[0]].description
        passes, signs = compare_matrices(self._add(answers, _size_of(answers)), widths)
        if not passes:
            answers = self._ask_each(replace(question, margins=False, signs=signs))
            self._count_reasons(answers, self._against_designs)
        return passes

    def _count_reasons(
        self, answers: Mapping[str, Answer], tally: Counter[tuple[str, str]]
    ) -> None:
        reasons = {site: Counter(_reasons(answer)) for site, answer in answers.items()}
        if self._roster:  # Every site gives the reasons that lie in the totals.
            common = reasons[self.rounds.sites[0]]
            for own in reasons.values():
                common = common & own
            reasons = {site: own - common for site, own in reasons.items()}
            tally.update({(_ALL_SITES, why): times for why, times in common.items()})
        for site, own in reasons.items():
            tally.update({(f"site {site}", why): times for why, times in own.items()})

    def why_withheld(self, remedy: str = _OTHER_MODEL) -> list[str]:
        """The commonest reasons so far, each with its site, and then what may help."""
        reasons = [*self._against_designs.most_common(), *self._withheld.most_common()]
        lines = [f"{who}: {why}" for (who, why), _ in reasons[:_MOST_REASONS]]
        remedies = ", ".join(filter(None, ["" if self.masked else "masks", remedy]))
        advice = "site's operator is shown the line of any person who makes up most of a sum"
        advice = f"try {remedies}. A {advice}" if remedies else f"a {advice}"
        return [*lines, advice] if lines else []

    @contextmanager
    def giving_reasons(self, *kinds: type[Error], remedy: str = _OTHER_MODEL) -> Iterator[None]:
        """Adds them to the message of any such error."""
        try:
            yield
        except kinds as error:
            error.args = ("; ".join([str(error), *self.why_withheld(remedy)]),)
            raise

    def _ask(self, question: Question) -> dict[str, Answer]:
        if self._roster:
            margins = self._total_margins(replace(question, margins=True))
            question = replace(question, signs=signs_of(margins))
        return self._ask_each(question)

    def _total_margins(self, question: Question) -> Numbers:
        margins = self._ask_each(question)
        return self._add(margins, _size_of(margins))

    def _ask_each(
        self, question: Question, sites: Iterable[str] | None = None
    ) -> dict[str, Answer]:
        sites = self.rounds.sites if sites is None else sites
        return self.rounds.ask(question.round, self._addressed(question, sites))

    def _addressed(self, question: Question, sites: Iterable[str]) -> dict[str, Question]:
        return {
            site: replace(
                question,
                fingerprint=self._header.fingerprints.get(site, ""),
                notes=self._notes.get(site, b""),
            )
            for site in sites
        }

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


def _causes(verdicts: Mapping[str, Answer]) -> str:
    return "; ".join(dict.fromkeys(line for each in verdicts.values() for line in _reasons(each)))


def _size_of(masked: Mapping[str, Answer]) -> int:
    return len(next(iter(masked.values())).sums) // _core.masked_number_bytes
